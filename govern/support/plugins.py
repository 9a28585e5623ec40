"""Scorers and runners from other packages.

A name from a user's file only ever selects among installed entry points: it is never a module path.
"""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from govern.core.digests import digest_bytes, digest_value
from govern.core.errors import GovernError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint, EntryPoints

T = TypeVar("T")

# Compiled files differ between the machine that freezes and the one that runs.
_NOT_SOURCE = (".pyc", ".so", ".pyd", ".dll", ".dylib", "~")


class PluginCode(NamedTuple):
    """What a freeze records, so that changed code cannot score a signed plan."""

    distribution: str
    version: str
    digest: str


def plugin_names(group: str) -> list[str]:
    return sorted(_entry_points(group).names)


def load_plugin(group: str, name: str, base: type[T]) -> type[T] | None:
    """The installed subclass of `base` with this name, or None where there is none."""
    entry = _entry_point(group, name)
    if entry is None:
        return None
    try:
        plugin = entry.load()
    except (Exception, SystemExit) as error:  # An import that exits with 0 would look like a pass.
        raise GovernError(
            f"{_describe(entry)} could not be loaded: {type(error).__name__}: {error}",
            fix="Repair or reinstall that package.",
        ) from error
    if not (isinstance(plugin, type) and issubclass(plugin, base)):
        raise GovernError(
            f"{_describe(entry)} is not a {base.__name__}",
            fix=f"Point the entry point at a subclass of {base.__module__}.{base.__name__}.",
        )
    if unwritten := sorted(getattr(plugin, "__abstractmethods__", ())):
        raise GovernError(f"{_describe(entry)} is incomplete", fix=f"Define {', '.join(unwritten)} in it.")
    return plugin


def plugin_code(group: str, name: str) -> PluginCode | None:
    """The plugin's release, and the digest of its top-level package's source and data. Runs none of it."""
    entry = _entry_point(group, name)
    if entry is None or entry.dist is None:
        return None
    sources = sorted(
        [relative, digest_bytes(path.read_bytes().replace(b"\r\n", b"\n"))]
        for relative, path in _source_files(entry.module.partition(".")[0])
    )
    if not any(name.endswith(".py") for name, _ in sources):
        raise GovernError(
            f"{_describe(entry)} has no Python source to freeze",
            fix="Install that package with its .py files, and not as an archive.",
        )
    return PluginCode(entry.dist.name, entry.dist.version, digest_value(sources))


def _entry_points(group: str) -> "EntryPoints":
    from importlib.metadata import entry_points  # Slow to import, and most workspaces have no plugin.

    return entry_points(group=group)


def _entry_point(group: str, name: str) -> "EntryPoint | None":
    entries = list(_entry_points(group).select(name=name))
    if len(entries) > 1:
        raise GovernError(
            f"{' and '.join(sorted(map(_describe, entries)))} have the same name",
            fix="Uninstall one of them: which would run depends on the order of the path.",
        )
    return entries[0] if entries else None


def _describe(entry: "EntryPoint") -> str:
    return f"the plugin {entry.name!r} of {entry.dist.name if entry.dist else entry.module}"


def _source_files(package: str) -> Iterator[tuple[str, Path]]:
    # Ask the import system: an editable install's list of files does not hold its source.
    spec = find_spec(package)
    if spec is None:
        return
    if spec.origin and not spec.submodule_search_locations:
        module = Path(spec.origin)
        if module.suffix == ".py" and module.is_file():
            yield module.name, module
    for root in spec.submodule_search_locations or ():
        for folder, subfolders, files in os.walk(root, followlinks=True):
            # Hidden files are editors' copies and locks, which cannot be imported.
            subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
            for path in (Path(folder, name) for name in files if not name.startswith(".")):
                if not path.name.endswith(_NOT_SOURCE) and path.is_file():
                    yield path.relative_to(root).as_posix(), path
