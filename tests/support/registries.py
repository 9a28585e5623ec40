"""Small workspaces for the tests of sources, pinning and drift."""

import json

import yaml

from govern.sources.pin.command import write_lock
from govern.sources.pool import Pools
from govern.workspace.layout import LOCK, Workspace
from govern.workspace.loader import load
from govern.workspace.tree import WorkingTree
from tests.support.hub import jsonl

QUESTIONS = [
    {"id": "q1", "prompt": "Name a red fruit.", "answer": "cherry"},
    {"id": "q2", "prompt": "Which planet has the widest rings?", "answer": "Saturn"},
]


def local(path, **keys):
    return {"kind": "dataset", "path": path, **({} if keys.get("private") else {"licence": "MIT"}), **keys}


def training(path, **keys):
    return local(path, role="training", **({"fields": {"prompt": "prompt"}} | keys))


def endpoint(source, **keys):
    usual = {"fields": {"id": "id", "prompt": "prompt"}, "scorer": {"kind": "exact"}, "limits": "A test."}
    return {"title": "Questions", "source": source} | usual | keys


class Bench:
    """A workspace whose registry is written from dictionaries."""

    def __init__(self, root):
        self.root, self.workspace = root, Workspace(root)
        self.registry_file, self.lock_file = root / "registry/registry.yaml", root / LOCK
        self.registry_file.parent.mkdir(parents=True, exist_ok=True)

    def register(self, sources, endpoints=None, **sections):
        registry = {"sources": sources, "endpoints": endpoints or {}, **sections}
        self.registry_file.write_text(yaml.safe_dump(registry, sort_keys=False))
        return self

    def data(self, name, content):
        """Text as it is, or rows as JSONL."""
        (self.root / name).write_bytes(content.encode() if isinstance(content, str) else jsonl(content))
        return name

    def pin(self):
        return write_lock(self.workspace)

    def pinned(self):
        assert self.pin() == []
        return self.contents.lock

    def pools(self):
        self.pin()
        contents = self.contents
        return Pools(self.root, contents.registry, contents.lock.sources)

    def edit_lock(self, change):
        lock = json.loads(self.lock_file.read_text())
        change(lock)
        self.lock_file.write_text(json.dumps(lock))

    @property
    def contents(self):
        return load(WorkingTree(self.root))
