"""Small studies whose right answers can be read off their inputs."""

from tests.support.lab import Lab

RIGHT, WRONG = "Oslo", "Rome"


def dataset(path="data/items.jsonl"):
    return {"kind": "dataset", "path": path, "licence": "CC0-1.0"}


def endpoint(scorer=None, fields=None, **keys):
    return {
        "title": "A quiz",
        "source": "items",
        "fields": {"id": "id", "prompt": "prompt", **({"answer": "answer"} if fields is None else fields)},
        "scorer": scorer or {"kind": "exact"},
        "limits": "Made up.",
        **keys,
    }


def questions(count, **columns):
    """`columns` gives each further column as a function of the item's number."""
    return [
        {
            "id": f"q{n}",
            "prompt": f"Question {n}?",
            "answer": RIGHT,
            **{key: value(n) for key, value in columns.items()},
        }
        for n in range(count)
    ]


def marked(*repeats, **keys):
    """Recorded rows from a string for each repeat: 1 is right, 0 wrong, a space blank and - missing."""
    texts = {"1": RIGHT, "0": WRONG, " ": "", "-": None}
    return [
        {"id": f"q{n}", "repeat": repeat, "response": texts[mark], "finish_reason": "stop", **keys}
        for repeat, marks in enumerate(repeats, 1)
        for n, mark in enumerate(marks)
    ]


def rule(id="rule", metric="quiz.accuracy", arm="new", **keys):
    return {"id": id, "metric": metric, "arm": arm, **keys}


def quiz(
    home, arms, rules, *, rows=None, entry=None, planned=None, sources=None, files=None, policy=None, **plan
):
    """A pinned draft called `study`. An arm that is a list holds recorded rows."""
    recorded = {name: arm for name, arm in arms.items() if isinstance(arm, list)}
    rows = rows or questions(len({row["id"] for row in next(iter(recorded.values()))}))
    registry = {
        "policy": policy or {},
        "sources": {"items": dataset(), **(sources or {})},
        "endpoints": {"quiz": entry or endpoint()},
    }
    plan |= {
        "arms": arms | {name: {"recorded": f"responses/{name}.jsonl"} for name in recorded},
        "endpoints": {"quiz": {"items": "all", **(planned or {})}},
        "rules": rules,
    }
    responses = {f"responses/{name}.jsonl": arm for name, arm in recorded.items()}
    return Lab.of(home, registry, plan, {"data/items.jsonl": rows, **responses, **(files or {})})


def outcome(lab, *options):
    """Freeze and run `study`, and return its report."""
    lab.ok("freeze", "study")
    return lab.ok("run", "study", "--format", "json", *options).json


def metric(report, name="quiz.accuracy", arm="new"):
    (found,) = (one for one in report["metrics"] if (one["metric"], one["arm"]) == (name, arm))
    return found


def verdicts(report):
    return {one["id"]: one["verdict"] for one in report["rules"]}


def private(folder):
    """A model source outside the repository."""
    return {"kind": "model", "path": str(folder), "private": True}
