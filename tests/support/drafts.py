"""The example workspace, pinned and valid, for tests that break one thing in it."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from govern.checks.validate import check_study, validate
from govern.sources.pin.command import write_lock
from govern.workspace.layout import Workspace
from govern.workspace.loader import load
from govern.workspace.tree import WorkingTree
from tests.support.hub import Hub, hollow_model, jsonl

EXAMPLE = Path(__file__).parents[1] / "example"
STUDY = "release-gate"
PLAN, REGISTRY = f"preregistrations/{STUDY}.yaml", "registry/registry.yaml"


def merged(values, changes):
    """`values` with `changes` laid over it. None removes a key."""
    if not (isinstance(values, dict) and isinstance(changes, dict)):
        return changes
    both = values | {key: merged(values.get(key), change) for key, change in changes.items()}
    return {key: value for key, value in both.items() if value is not None}


class Draft:
    def __init__(self, root):
        self.root, self.workspace = root, Workspace(root)
        shutil.copytree(EXAMPLE, root, copy_function=shutil.copyfile, dirs_exist_ok=True)

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.root, check=True, capture_output=True, text=True)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--no-verify", "--message", "Save")
        return self

    def write(self, name, content):
        """Text, bytes, or rows as JSONL."""
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        content = jsonl(content) if isinstance(content, list) else content
        (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def read(self, name):
        return (self.root / name).read_text()

    def edit(self, name, old, new):
        assert old in self.read(name)
        return self.write(name, self.read(name).replace(old, new, 1))

    def change(self, name, changes):
        return self.write(
            name, yaml.dump(merged(yaml.safe_load(self.read(name)), changes), Dumper=_Plain, sort_keys=False)
        )

    def plan(self, **changes):
        return self.change(PLAN, changes)

    def rule(self, **keys):
        """Makes this the plan's only rule."""
        return self.plan(rules=[merged({"id": "r", "metric": "sums.accuracy", "arm": "candidate"}, keys)])

    def registry(self, **changes):
        return self.change(REGISTRY, changes)

    def model(self, name, **config):
        for file, data in hollow_model(**config).items():
            self.write(f"models/{name}/{file}", data)
        return self.registry(sources={name: {"kind": "model", "path": f"models/{name}", "licence": "MIT"}})

    def pin(self):
        assert write_lock(self.workspace) == []
        return self

    def findings(self, **options):
        return validate(self.workspace, **options)

    def broken(self, **options):
        """The ids of the rules that fire, with a `?` after each warning."""
        return ids(self.findings(**options))

    def only(self, rule):
        findings = self.findings()
        assert ids(findings) == [rule], findings
        return findings[0]

    def study(self, study=STUDY, **options):
        return ids(check_study(self.workspace, load(WorkingTree(self.root)), study, **options))


class _Plain(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def ids(findings):
    return [finding.rule + "?" * (finding.severity == "warning") for finding in findings]


@pytest.fixture
def valid(tmp_path):
    made = Draft(tmp_path / "workspace")
    made.git("init", "--quiet")
    return made.pin()


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    with Hub(tmp_path / "hub") as hub:
        yield hub.use(monkeypatch)
