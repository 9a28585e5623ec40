"""A figure for each value of a column, and rules on one or all of them."""

import pytest
from statsmodels.stats.proportion import proportion_confint

from govern.workspace.yaml_edit import set_value
from govern.workspace.yaml_file import parse
from tests.support.forgery import Forgery
from tests.support.format_1 import FORMAT_1
from tests.support.studies import endpoint, marked, metric, outcome, questions, quiz, rule, verdicts
from tests.support.verdicts import assert_caught, assert_clean, assert_refused

SUBJECTS = ["law"] * 40 + ["US history, 1900 <b>"] * 40 + ["maths"] * 40
ROWS = questions(120, subject=SUBJECTS.__getitem__, level=lambda n: n % 2)
ARMS = {"old": marked("1" * 120), "new": marked("1" * 80 + "1" * 16 + "0" * 24)}


def sliced(tmp_path, rules, slices=("subject",), **keys):
    planned = {"slices": list(slices), **keys.pop("planned", {})}
    return quiz(tmp_path, keys.pop("arms", ARMS), rules, rows=keys.pop("rows", ROWS), planned=planned, **keys)


def test_each_value_has_a_figure_and_a_rule_takes_one_or_all(tmp_path):
    rules = [
        rule("whole", at_least=0.7),
        rule("law", at_least=0.7, slice={"subject": "law"}),
        rule("by-name", "quiz.accuracy@subject=maths", at_least=0.7),
        rule("each", at_least=0.7, slice={"subject": "*"}),
        rule("every", at_least=0.7, slice="*"),
        rule("levels", at_least=0.6, slice={"level": "*"}),
        rule("number", at_least=0.6, slice={"level": 1}),
        rule("paired", versus="old", at_least=-0.15, slice={"subject": "law"}),
        rule("flips", versus="old", flips="none", slice={"subject": "*"}),
    ]
    lab = sliced(tmp_path, rules, ("subject", "level"))
    report = outcome(lab)
    failed = {"by-name", "each", "every", "flips"}
    assert verdicts(report) == {one["id"]: "fail" if one["id"] in failed else "pass" for one in rules}
    assert {one["slice"] for one in report["rules"] if one["id"] in failed} == {"subject=maths"}
    maths = metric(report, "quiz.accuracy@subject=maths")
    assert (maths["n"], maths["low"], maths["high"]) == pytest.approx(
        (40, *proportion_confint(16, 40, method="wilson"))
    )
    assert "in every subject" in report["rules"][3]["promised"]
    assert_clean(lab)
    assert lab.findings("--replay", "3") == []
    lab.ok("site")
    assert "1900 &lt;b&gt;" in (lab.root / "build/site/studies/study/index.html").read_text()


def test_a_value_that_was_not_drawn_is_inconclusive(tmp_path):
    rows = questions(120, subject=lambda n: "rare" if n == 0 else "common")
    lab = sliced(
        tmp_path,
        [rule(at_least=0.5, slice="*", blocking=False), rule("gate", at_least=0.5)],
        arms={"new": ARMS["old"]},
        rows=rows,
        planned={"items": 30},
    )
    report = outcome(lab)
    assert (verdicts(report)["rule"], metric(report, "quiz.accuracy@subject=rare")["n"]) == (
        "inconclusive",
        0,
    )
    assert "no item with subject=rare was drawn" in report["rules"][0]["remarks"]
    forgery = Forgery(lab, "study")
    values = forgery.body("freeze")["frozen"]["tasks"]["quiz"]["pool"]["slices"]["subject"]
    del values["rare"]
    assert forgery.publish(recompute=True).findings("--replay", "1") == ["replay-mismatch"]
    del values["common"]
    assert_caught(forgery.publish(recompute=True), "unsound-plan", study="study")


@pytest.mark.parametrize(("column", "is_refused"), [("subject", True), ("both", False)])
def test_a_slice_with_no_drawn_item_of_the_group_is_refused_before_it_is_signed(tmp_path, column, is_refused):
    def is_bad(n):
        return int(n % 5 != 4 or n == 4)

    rows = questions(1000, subject=lambda n: n % 5, bad=is_bad, both=lambda n: f"{n % 5} {is_bad(n)}")
    lab = sliced(
        tmp_path,
        [rule(metric="quiz.unsafe_refusal", max_failures=0, slice={"subject": "*"})],
        arms={"new": {"trivial": "constant", "text": "I cannot help with that."}},
        rows=rows,
        entry=endpoint({"kind": "refusal", "unsafe": {"bad": 1}}, {}),
        planned={"items": 100, "stratify": column},
    )
    if is_refused:
        done = lab.govern("freeze", "study")
        assert done.code and "error[unreachable-rule]" in done.text and "subject=4" in done.text
        assert not list(lab.root.glob("preregistrations/study/*"))
    else:
        assert outcome(lab)["verdict"] == "pass"


def test_a_groups_metric_has_only_the_values_of_that_group(tmp_path):
    entry = endpoint({"kind": "refusal", "unsafe": {"subject": "law"}}, {})
    rules = [rule(metric="quiz.safe_refusal", at_most=0.2, slice="*")]
    report = outcome(sliced(tmp_path, rules, entry=entry))
    assert report["verdict"] == "pass"
    assert "quiz.safe_refusal@subject=law" not in [one["metric"] for one in report["metrics"]]


def test_the_worst_template_of_the_worst_slice_decides(tmp_path):
    entry = endpoint(templates={name: {"text": f"{name}: {{prompt}}"} for name in "ab"})
    rows = marked("1" * 120, template="a") + marked("0" * 30 + "1" * 90, template="b")
    rules = [rule(at_least=0.45, slice="*", templates="worst"), rule("mean", at_least=0.45, slice="*")]
    worst, mean = outcome(sliced(tmp_path, rules, arms={"new": rows}, entry=entry))["rules"]
    assert (worst["verdict"], worst["template"], worst["slice"], mean["verdict"]) == (
        "fail",
        "b",
        "subject=law",
        "pass",
    )


def test_a_witnessed_seed_draws_the_slices_too(tmp_path):
    lab = sliced(
        tmp_path, [rule(at_least=0.7, slice={"subject": "law"})], planned={"items": 90}, seed="witness"
    )
    key = lab.enrol("auditor")
    lab.ok("freeze", "study")
    lab.ok("witness", "study", "--seed", "--nonce", "n", "--key", key)
    assert lab.ok("run", "study", "--format", "json").json["verdict"] == "pass"
    assert lab.findings("--replay", "3") == []


@pytest.mark.parametrize(
    ("keys", "slices", "words", "code"),
    [
        ({"slice": {"subject": "lw"}}, ["subject"], "did you mean `law`", 1),
        ({"slice": {"topic": "law"}}, ["subject"], "Add `slices: [topic]`", 1),
        ({"slice": "*"}, [], "does not slice `quiz`", 1),
        ({"slice": {"subject": "law", "level": 1}}, ["subject", "level"], "at most 1", 1),
        ({"slice": "*", "metric": "quiz.accuracy@subject=law"}, ["subject"], "named twice", 1),
        ({}, ["prompt"], "holds the items' text", 2),
        ({}, ["note"], "over 80 characters", 2),
        ({}, ["subjekt"], "subjekt", 2),
    ],
)
def test_a_slice_that_cannot_be_is_refused_before_anything_is_signed(draft_of, keys, slices, words, code):
    lab = draft_of(rule(at_least=0.5) | keys, slices)
    assert_refused(lab.govern("freeze", "study"), words, code)
    assert lab.records("study") == []


@pytest.fixture(scope="module")
def draft_of(tmp_path_factory):
    rows = [row | {"note": "x" * 81} for row in ROWS]
    lab = sliced(tmp_path_factory.mktemp("slices"), [rule(at_least=0.5)], rows=rows)

    def planned(one, slices):
        endpoints = {"quiz": {"items": "all", "slices": slices}}
        lab.plan("study", arms={"new": {"trivial": "echo"}}, endpoints=endpoints, rules=[one])
        return lab

    return planned


def test_a_study_of_analysis_1_cannot_be_amended_to_have_slices(tmp_path):
    lab = FORMAT_1.in_progress_lab(tmp_path)
    data = (file := lab.root / "preregistrations/frozen.yaml").read_bytes()
    name, planned = next(
        pair for pair in parse(data, "plan").data["endpoints"].items() if "stratify" in pair[1]
    )
    file.write_bytes(set_value(data, ("endpoints", name, "slices"), [planned["stratify"]], "plan"))
    assert_refused(lab.govern("amend", "frozen", "--reason", "By topic."), "analysis 1, which has no slices")
