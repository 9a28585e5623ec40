"""Small studies on any arm, and the surroundings that witnesses need."""

import shutil

from tests.support.lab import Lab

AUTHORITY_ROOT = "registry/authority.pem"


def questions(count):
    return [{"id": f"q{n}", "question": f"Say {n}.", "answer": str(n)} for n in range(count)]


def answer(call):
    """A script for ChatServer that gets every question right."""
    return call.prompt[4:-1]


def quiz(home, arm, *, pool=12, items="all", model=None, **plan):
    """A pinned draft whose arm, `candidate`, must get half right. `model` is copied in as source `tiny`."""
    endpoint = {
        "title": "Repeating a number",
        "source": "questions",
        "fields": {"id": "id", "prompt": "question", "answer": "answer"},
        "scorer": {"kind": "exact"},
        "limits": "Shows nothing else.",
    }
    sources = {"questions": {"kind": "dataset", "path": "questions.jsonl", "licence": "CC0-1.0"}}
    lab = Lab.empty(home)
    if model:
        shutil.copytree(model, lab.root / "model")
        sources["tiny"] = {"kind": "model", "path": "model", "licence": "MIT"}
    lab.write("registry/registry.yaml", {"sources": sources, "endpoints": {"quiz": endpoint}})
    lab.write("questions.jsonl", questions(pool))
    rule = {"id": "half-right", "metric": "quiz.accuracy", "arm": "candidate", "at_least": 0.5}
    plan = {"arms": {"candidate": arm}, "endpoints": {"quiz": {"items": items}}, "rules": [rule]} | plan
    lab.plan(Lab.STUDY, **plan)
    return lab.pinned()


def served_quiz(home, server, **keys):
    return quiz(home, {"url": server.url, "name": "mock"}, **keys)


def set_policy(lab, **policy):
    lab.write("registry/policy.yaml", {"policy": policy})
    lab.commit()


def use_authority(lab, authority, **policy):
    lab.write(AUTHORITY_ROOT, authority.root.read_text())
    set_policy(lab, timestamp={"url": authority.url, "root": AUTHORITY_ROOT}, **policy)


def add_remote(lab):
    """A bare repository named origin, which refuses to have its history rewritten."""
    remote = Lab(lab.home, lab.home / "remote.git")
    lab.git("init", "--quiet", "--bare", "--initial-branch=main", remote.root)
    remote.git("config", "receive.denyNonFastForwards", "true")
    lab.git("remote", "add", "origin", remote.root)
    return remote


def copy_plan(lab, name):
    """Add a second study with the same plan."""
    lab.write(f"preregistrations/{name}.yaml", lab.ledger().with_suffix(".yaml").read_text())
    lab.commit()


def head_of(lab):
    return lab.ok("verify", "--format", "json").json["studies"][0]["head"]
