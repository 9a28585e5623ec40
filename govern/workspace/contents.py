"""Everything that a workspace declares, and where each part of it is written."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from govern.core.findings import Finding
from govern.core.format.lock import Lock
from govern.core.format.plan import Plan
from govern.core.format.registry import Registry
from govern.workspace.declared import Ledgers
from govern.workspace.layout import REGISTRY, plan_file
from govern.workspace.tree import Tree
from govern.workspace.yaml_file import Document, KeyPath


class Location(NamedTuple):
    file: str
    line: int
    column: int


@dataclass
class Contents:
    """A workspace's registry, plans and lock. What has a finding is left out of them, and named in `broken`.

    `broken` holds paths such as ("sources", NAME), ("policy",) and ("plans", STUDY). ("sources",) means that
    a source may be missing without its name being known.
    """

    tree: Tree
    registry: Registry = field(default_factory=Registry)
    plans: dict[str, Plan] = field(default_factory=dict)
    lock: Lock = field(default_factory=Lock)
    lock_problem: str = ""  # Why the lock could not be read. `govern pin` writes a new one.
    broken: set[KeyPath] = field(default_factory=set)
    broken_plans: dict[str, Any] = field(default_factory=dict)  # So that their sound parts get checked.
    flaws: list[tuple[KeyPath, Finding]] = field(default_factory=list)  # Each with the entry that it breaks.
    documents: dict[str, Document] = field(default_factory=dict)
    homes: dict[KeyPath, tuple[Document, KeyPath]] = field(default_factory=dict)

    @cached_property
    def ledgers(self) -> Ledgers:
        return Ledgers(self.tree)

    @property
    def findings(self) -> list[Finding]:
        return [finding for _, finding in self.flaws]

    def is_broken(self, *path: str | int) -> bool:
        return any(path[:length] in self.broken for length in range(1, len(path) + 1))

    def locate(self, path: KeyPath, *, key: bool = False) -> Location:
        """Where a value, or with `key` its key, is written. An absent one is at its nearest parent."""
        for length in (2, 1):
            if home := self.homes.get(path[:length]):
                document, prefix = home
                line, column = document.position((*prefix, *path[length:]), key=key)
                return Location(document.name, line + 1, column + 1)
        if path[:1] == ("plans",) and len(path) > 1:
            return Location(plan_file(str(path[1])), 1, 1)
        return Location(next(iter(self.documents), f"{REGISTRY}/registry.yaml"), 1, 1)

    def source_line(self, location: Location) -> str:
        document = self.documents.get(location.file)
        return document.line(location.line - 1) if document else ""
