"""Losing a response never helps: no rule passes that would not have passed with every score."""

import random
from collections import Counter

import pytest

from govern.audit.workspace import Audit
from govern.core.analysis.versions import analyse
from govern.core.format.plan import Rule
from govern.core.format.rows import Rows
from govern.workspace.layout import Workspace
from tests.support.studies import endpoint, marked, questions, quiz, rule

ITEMS, ARMS, TRIALS = 10, ("old", "new"), 45


def frozen_study(tmp_path, *, repeats, templates, clustered):
    fields = {"instructions": "rules", "arguments": "with", **({"cluster": "topic"} if clustered else {})}
    wordings = {"templates": {name: {"text": f"{name}: {{prompt}}"} for name in "ab"}} if templates else {}
    rows = [
        row | {"rules": ["punctuation:no_comma"] * (1 + n % 3), "with": [{}] * (1 + n % 3)}
        for n, row in enumerate(questions(ITEMS, topic=lambda n: n * 2 // 3))
    ]
    lab = quiz(
        tmp_path,
        dict.fromkeys(ARMS, marked("1" * ITEMS)),
        [rule(metric="quiz.prompt_strict", at_least=0.1)],
        rows=rows,
        entry=endpoint({"kind": "ifeval"}, fields, **wordings),
        repeats=repeats,
        confidence=0.8,
    )
    lab.ok("freeze", "study")
    frozen = Audit.of(Workspace(lab.root)).study("study").ledger.frozen
    task = frozen.tasks["quiz"]
    return frozen.model_copy(
        update={"tasks": {"quiz": task.model_copy(update={"metrics": task.metrics[:2]})}}
    )


def random_rows(frozen, chance):
    items = frozen.tasks["quiz"].items
    sizes, skill = dict(zip(items.ids, items.sizes, strict=True)), chance.uniform(0.3, 1)
    for arm in ARMS:
        for id_, template, repeat in frozen.cells("quiz"):
            size, length = sizes[id_], int(chance.random() > 0.05)
            passed = sum(chance.random() < skill for _ in range(size * length))
            row = {"arm": arm, "endpoint": "quiz", "id": id_, "template": template, "repeat": repeat}
            row |= {"response": "digest", "finish": "stop", "length": length}
            row |= {"scores": {"prompt_strict": float(passed == size), "instruction_strict": float(passed)}}
            yield row | {"totals": {"instruction_strict": float(size)}}


def lost(row, chance):
    if chance.random() < 0.5:
        return row | {"scores": dict.fromkeys(row["scores"])}
    return {key: value for key, value in row.items() if key != "length"} | {"response": None, "scores": {}}


def rules_near(frozen, rows, chance):
    """Rules of every kind. Each bound lies just out of reach, where the least help would carry it."""
    kinds = [
        rule("", metric, versus=versus, basis=basis, templates=chance.choice(["mean", "worst"]))
        for metric in ("quiz.prompt_strict", "quiz.instruction_strict")
        for versus, basis in [
            (None, chance.choice(["bound", "estimate"])),
            ("old", chance.choice(["bound", "estimate"])),
        ]
    ]
    measured = judged(frozen, [kind | {"at_least": -1.0} for kind in kinds], rows)
    rules = [rule("", "quiz.prompt_strict", versus="old", flips=flips) for flips in ("none", "noise")]
    rules.append(rule("", "quiz.prompt_strict", max_failures=chance.randrange(ITEMS)))
    for kind, found in zip(kinds, measured, strict=True):
        low, high = (found.low, found.high) if kind["basis"] == "bound" else (found.value, found.value)
        slack = chance.choice([-1e-6, -1e-6, 0.05])
        rules.append(kind | chance.choice([{"at_least": low - slack}, {"at_most": high + slack}]))
    return rules


def judged(frozen, rules, rows):
    rules = [Rule(**keys | {"id": f"rule-{n}"}) for n, keys in enumerate(rules)]
    plan = frozen.plan.model_copy(update={"rules": rules})
    return analyse(frozen.model_copy(update={"plan": plan}), Rows([], rows)).rules


@pytest.mark.parametrize(
    ("repeats", "templates", "clustered"), [(1, False, False), (2, False, True), (2, True, False)]
)
def test_a_missing_or_unclear_response_never_makes_a_pass(tmp_path, repeats, templates, clustered):
    frozen = frozen_study(tmp_path, repeats=repeats, templates=templates, clustered=clustered)
    chance, changes = random.Random(repeats), Counter()
    for _ in range(TRIALS // (3 if templates else 1)):
        rows = list(random_rows(frozen, chance))
        rules = rules_near(frozen, rows, chance)
        before = judged(frozen, rules, rows)
        for place in chance.sample(range(len(rows)), chance.choice([1, 1, 2, 5])):
            # A blank is left out where a gap counts as the worst, so the two are not in any order.
            rows[place] = lost(rows[place], chance) if rows[place].get("length") else rows[place]
        after = judged(frozen, rules, rows)
        changes.update((a.verdict == "pass", b.verdict == "pass") for a, b in zip(before, after, strict=True))
    assert changes[False, True] == 0
    assert min(changes[True, False], changes[True, True], changes[False, False]) > 0
