"""Where a folder's git repository begins, and whether a path stays inside a folder."""

from pathlib import Path


def repository_top(folder: Path) -> Path | None:
    """Found without starting git. In a worktree or a submodule, `.git` is a file."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)


def is_inside(root: Path, path: str, *, repository: bool = False) -> bool:
    """Whether a path from `root` stays in it, or in its repository, with links followed."""
    root = root.resolve()
    boundary = (repository_top(root) if repository else None) or root
    try:
        return not Path(path).is_absolute() and (root / path).resolve().is_relative_to(boundary)
    except (ValueError, OSError, RuntimeError):  # A zero byte, or a loop of links.
        return False
