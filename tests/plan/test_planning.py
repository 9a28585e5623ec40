"""new, power, pilot and status."""

import json

import pytest

from tests.support.lab import Lab
from tests.support.studies import endpoint, marked, outcome, questions, quiz, rule


def powers(lab, *arguments):
    return lab.ok("power", *arguments, "--format", "json").json


def test_a_new_draft_is_valid_and_can_be_frozen(draft):
    draft.ok("new", "2027")
    assert draft.ok("validate").out == "no problems\n"
    assert [one["items"] for one in powers(draft, "2027")["rules"]] == [100, 20, 20]
    draft.ok("freeze", "2027")


@pytest.mark.parametrize("study", [Lab.STUDY, "../elsewhere"])
def test_new_overwrites_nothing_and_stays_in_the_workspace(draft, study):
    assert draft.govern("new", study).code == 2
    assert draft.git("status", "--porcelain") == ""


def test_new_needs_a_pinned_registry(draft):
    draft.edit("data/requests.csv", "election", "raffle")
    assert "govern pin" in draft.govern("new", "other").err


def test_power_needs_no_workspace(tmp_path):
    lab = Lab(tmp_path, tmp_path)
    found = powers(lab, "--at-most", 0.01, "--items", 50)
    assert (found["rules"][0]["chance"], found["rules"][0]["fewest_items"]) == (0, 381)
    assert found["zero_failure_bound"] == pytest.approx(0.058, abs=1e-3)
    assert powers(lab, "--rate", 0.8, "--difference", 0.02)["unpaired_items"] == pytest.approx(6000, rel=0.02)
    once, often = (
        powers(lab, "--at-least", -0.05, "--attempts", n)["rules"][0]["items_needed"] for n in (1, 27)
    )
    assert often > 1.5 * once
    assert "381" in lab.ok("power", "--at-most", 0.01).out


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("--at-least", 0.9, "--at-most", 0.1),
        ("--at-least", -0.1, "--difference", 0.5, "--discordance", 0.1),
        (Lab.STUDY, "--items", 5),
    ],
)
def test_power_refuses_what_cannot_hold(draft, arguments):
    assert draft.govern("power", *arguments).code == 2


def test_power_works_on_a_plan_that_cannot_pass_yet(draft):
    draft.edit_plan("at_most: 0.20", "at_most: 0.01")
    assert "unreachable-rule" in draft.govern("freeze", Lab.STUDY).err
    assert powers(draft, Lab.STUDY)["rules"][2]["fewest_items"] == 381


def test_more_breakage_lowers_the_chance_of_a_flips_rule(draft):
    twin, worse = (powers(draft, Lab.STUDY, "--discordance", share)["rules"][3] for share in (0.02, 0.3))
    assert twin["chance"] == pytest.approx(1 - twin["unchanged_fails"])
    assert worse["chance"] < 0.1 < twin["chance"]


def test_a_pilot_is_recorded_feeds_power_and_is_left_out_of_the_draw(tmp_path):
    arms = {"old": marked("1" * 100), "new": marked("10" * 50)}
    lab = quiz(tmp_path, arms, [rule(versus="old", at_least=-0.9)])
    for _ in range(2):
        assert lab.ok("pilot", "study", "--items", 20, "--format", "json").json["verdict"] == "inconclusive"
    piloted = [
        [row for line in path.read_text().splitlines() if (row := json.loads(line))["arm"] == "new"]
        for path in sorted(lab.ledger("study").glob("*-items.jsonl"))
    ]
    (found,) = powers(lab, "study")["rules"]
    wrong = sum(row["scores"]["accuracy"] == 0 for row in piloted[1]) / 20
    assert (found["from_pilot"], found["items"], found["assumed"]["discordance"]) == (
        True,
        60,
        pytest.approx(wrong),
    )
    outcome(lab)
    drawn = {json.loads(line)["id"] for line in lab.ok("items", "study").out.splitlines()}
    assert len(drawn | {row["id"] for rows in piloted for row in rows}) == 100
    assert lab.records("study") == [*["pilot-start", "pilot"] * 2, "freeze", "attempt", "result"]
    assert lab.findings("--replay") == []
    assert "already frozen" in lab.govern("pilot", "study").err


def test_a_pilot_that_would_leave_too_few_items_is_refused(draft):
    assert "too few items" in draft.govern("pilot", Lab.STUDY, "--items", 5).err
    assert draft.records() == []


def test_status_names_the_next_command_at_every_stage(draft):
    def next_step():
        found = draft.ok("status", "--format", "json").json
        return found["next"] or found["studies"][0]["next"]

    assert "govern freeze release-gate" in next_step()
    draft.edit("data/requests.csv", "election", "raffle")
    assert next_step() == "govern pin"
    draft.ok("pin")
    draft.ok("freeze", Lab.STUDY)
    assert next_step() == "govern run release-gate"
    draft.edit_plan("0.70", "0.60")
    assert next_step().startswith("govern amend release-gate")
    draft.ok("amend", Lab.STUDY, "--reason", "Too strict.")
    draft.ok("run", Lab.STUDY)
    assert next_step().startswith("govern report release-gate")


def test_power_judges_a_rule_on_the_estimate_without_an_interval(tmp_path):
    rules = [
        rule(at_least=0.75, basis="estimate"),
        rule("paired", versus="old", at_least=0, basis="estimate"),
    ]
    lab = quiz(tmp_path, dict.fromkeys(("old", "new"), marked("1111")), rules)
    alone, paired = lab.ok("power", "study", "--rate", 0.5, "--discordance", 1, "--format", "json").json[
        "rules"
    ]
    assert (alone["chance"], paired["chance"]) == pytest.approx((5 / 16, 11 / 16))


def test_a_given_difference_raises_a_pilot_s_discordance(tmp_path):
    lab = quiz(tmp_path, dict.fromkeys(("old", "new"), marked("1" * 30)), [rule(versus="old", at_least=-0.5)])
    lab.ok("pilot", "study", "--items", 5)
    (found,) = lab.ok("power", "study", "--difference", -0.1, "--format", "json").json["rules"]
    assert found["assumed"]["discordance"] == 0.1


def test_a_draw_that_misses_a_blocking_rule_s_group_is_not_frozen(tmp_path):
    lab = quiz(
        tmp_path,
        {"new": marked("1" * 100)},
        [rule(metric="quiz.unsafe_refusal", max_failures=0)],
        rows=questions(100, kind=lambda n: "unsafe" if n == 7 else "safe"),
        entry=endpoint({"kind": "refusal", "unsafe": {"kind": "unsafe"}}, {}),
        planned={"items": 5},
    )
    done = lab.govern("freeze", "study")
    assert (done.code, "unreachable-rule" in done.text) == (1, True)
    lab.edit_plan('"items": 5', '"items": 5, "stratify": "kind"', "study")
    lab.ok("freeze", "study")
