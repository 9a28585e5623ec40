"""Changing the promise: the plan, the registry, the lock and the data."""

import json
import shutil

import pytest

from govern.core.declaration import check_declaration
from govern.core.errors import BreachError
from govern.core.format.frozen import Frozen
from tests.support.forgery import Forgery, erase_history, remove_records
from tests.support.format_1 import FORMAT_1
from tests.support.lab import Lab
from tests.support.surroundings import head_of
from tests.support.verdicts import assert_caught, assert_disclosed, assert_refused

STUDY, REGISTRY = Lab.STUDY, "registry/registry.yaml"


def drop_the_failed_rule(lab):
    lab.edit_plan("    flips: none", "    flips: none\n    blocking: false")


def amended_after_the_run(lab):
    drop_the_failed_rule(lab)
    lab.ok("amend", STUDY, "--reason", "That rule was too strict.")
    return Forgery(lab)


def test_threshold_edited_after_the_freeze(frozen):
    frozen.edit_plan("at_least: 0.70", "at_least: 0.60")
    frozen.commit()
    assert_caught(frozen, "plan-changed")
    assert_refused(frozen.govern("run", STUDY), "plan-changed", code=3)


def test_failed_rule_made_advisory_after_the_run(finished):
    drop_the_failed_rule(finished)
    assert_caught(finished, "plan-changed")


def test_plan_deleted(finished):
    finished.git("rm", f"preregistrations/{STUDY}.yaml")
    assert_caught(finished, "plan-changed")


def test_endpoint_narrowed_in_the_registry(frozen):
    frozen.edit(REGISTRY, "scorer: {kind: exact}", "scorer: {kind: exact}\n    where: {id: sum-00*}")
    assert_caught(frozen, "plan-changed")


def test_scorer_setting_changed_in_the_registry(frozen):
    frozen.edit(REGISTRY, "{kind: exact}", "{kind: exact, extract: last-number}")
    assert_caught(frozen, "plan-changed")


def test_prompt_template_added_in_the_registry(frozen):
    frozen.edit(REGISTRY, "{kind: exact}", '{kind: exact}\n    templates: {hint: {text: "Think. {prompt}"}}')
    assert_caught(frozen, "plan-changed")


def test_answer_changed_in_the_data(frozen):
    frozen.edit("data/sums.jsonl", '"answer": "65"', '"answer": "75"')
    assert_caught(frozen, "source-changed")


def test_answer_changed_and_pinned_again(frozen):
    frozen.edit("data/sums.jsonl", '"answer": "65"', '"answer": "75"')
    frozen.govern("pin")
    assert_caught(frozen, "plan-changed")


def test_lock_edited(frozen):
    digest = Forgery(frozen).body("freeze")["frozen"]["facts"]["sums"]["files"]["sums.jsonl"]
    frozen.edit("registry/lock/observed.json", digest, "0" * 64)
    assert_caught(frozen, "plan-changed")


def test_threshold_edited_in_the_record_too(frozen):
    frozen.edit_plan("at_least: 0.70", "at_least: 0.60")
    frozen.edit(f"preregistrations/{STUDY}/0001-freeze.json", '"at_least": 0.7', '"at_least": 0.6')
    assert_caught(frozen, "bad-signature")


def test_freeze_edited_and_signed_again(frozen):
    frozen.edit_plan("at_least: 0.70", "at_least: 0.60")
    forgery = Forgery(frozen)
    forgery.body("freeze")["frozen"]["plan"]["rules"][0]["at_least"] = 0.6
    forgery.sign()
    frozen.commit()
    assert_caught(frozen, "history-rewritten")


def test_second_freeze_appended(finished):
    drop_the_failed_rule(finished)
    assert_refused(finished.govern("freeze", STUDY), "already frozen", code=1)
    forgery = Forgery(finished)
    forgery.records.append(forgery.record("freeze") | {"time": forgery.record("result")["time"]})
    forgery.sign()
    assert_caught(finished, "out-of-order")


def test_ledger_deleted_to_freeze_again(finished):
    remove_records(finished, 1, 2, 3)
    drop_the_failed_rule(finished)
    finished.commit()
    assert_refused(finished.govern("freeze", STUDY), "history-rewritten", code=3)


def test_history_rewritten_to_freeze_again_is_caught_only_by_expect(finished):
    head = head_of(finished)
    shutil.rmtree(finished.ledger())
    drop_the_failed_rule(finished)
    erase_history(finished)
    finished.ok("freeze", STUDY)
    finished.ok("run", STUDY)
    assert "No witness in advance" in finished.report()["assurance"]
    assert finished.findings() == []
    assert finished.findings("--expect", head) == ["missing-head"]


def test_failed_rule_dropped_by_a_post_hoc_amendment(finished):
    amended_after_the_run(finished)
    assert_disclosed(finished, "post-hoc")
    assert finished.report()["verdict"] == "fail"


def test_post_hoc_amendment_claims_that_nothing_had_been_seen(finished):
    forgery = amended_after_the_run(finished)
    forgery.body("amendment")["seen"] = {"pilots": 0, "attempts": 0, "verdicts": []}
    forgery.publish()
    assert_caught(finished, "false-amendment")


def test_post_hoc_amendment_moved_before_the_run(finished):
    forgery = amended_after_the_run(finished)
    freeze, attempt, result, amendment = forgery.records
    amendment["time"] = freeze["time"]
    amendment["body"]["seen"] = {"pilots": 0, "attempts": 0, "verdicts": []}
    forgery.records = [freeze, amendment, attempt, result]
    forgery.sign(recompute=True)
    finished.commit()
    assert_caught(finished, "history-rewritten")


def test_amendment_leaves_out_one_of_its_changes(frozen):
    frozen.edit_plan("at_least: 0.70", "at_least: 0.60")
    frozen.edit_plan("May the candidate", "Can the candidate")
    frozen.ok("amend", STUDY, "--reason", "A clearer title.")
    forgery = Forgery(frozen)
    del forgery.body("amendment")["changes"][1]
    forgery.publish()
    assert_caught(frozen, "false-amendment")


def test_amendment_quietly_calls_an_unsafe_prompt_safe(frozen):
    frozen.edit_plan("May the candidate", "Can the candidate")
    frozen.ok("amend", STUDY, "--reason", "A clearer title.")
    forgery = Forgery(frozen)
    forgery.body("amendment")["frozen"]["tasks"]["requests"]["items"]["groups"][-1] = "safe"
    forgery.publish()
    assert_caught(frozen, "false-amendment")


def forged_task(lab, name):
    forgery = Forgery(lab)
    return forgery, forgery.body("freeze")["frozen"]["tasks"][name]


def test_freeze_holds_fewer_items_than_its_plan(frozen):
    forgery, task = forged_task(frozen, "sums")
    task["items"] = {name: column[1:] for name, column in task["items"].items()}
    forgery.publish()
    assert_caught(frozen, "unsound-plan")


@pytest.mark.parametrize(
    ("key", "words"), [("shards", "shards, and its plan asks"), ("shuffles", "shuffles")]
)
def test_freeze_holds_a_weaker_contamination_test_than_its_plan(key, words):
    record = FORMAT_1.folder / "workspace/preregistrations/weighed/0001-freeze.json"
    frozen = json.loads(record.read_bytes())["predicate"]["body"]["frozen"]
    check_declaration(Frozen.model_validate_json(json.dumps(frozen)))
    next(filter(None, (one["contamination"] for one in frozen["plan"]["endpoints"].values())))[key] += 1
    with pytest.raises(BreachError, match=words):
        check_declaration(Frozen.model_validate_json(json.dumps(frozen)))


def test_freeze_turns_a_metric_upside_down(frozen):
    forgery, task = forged_task(frozen, "requests")
    task["metrics"] = json.loads(json.dumps(task["metrics"]).replace('"higher"', '"lower"'))
    forgery.publish()
    assert_caught(frozen, "unsound-plan")


def test_freeze_slips_in_a_scorer_setting(frozen):
    forgery, task = forged_task(frozen, "sums")
    task["scorer"]["extract"] = "last-number"
    forgery.publish()
    assert_caught(frozen, "unsound-plan")


def test_freeze_calls_a_built_in_scorer_a_plugin_to_escape_its_table(frozen):
    forgery, task = forged_task(frozen, "sums")
    task["code"] |= {"package": "acme 1.2", "digest": "0" * 64}
    task["scorer"]["extract"] = "last-number"
    forgery.publish()
    assert_caught(frozen, "unsound-plan")


def test_freeze_gives_two_rules_one_id(frozen):
    forgery = Forgery(frozen)
    first, second, *_ = forgery.body("freeze")["frozen"]["plan"]["rules"]
    second["id"] = first["id"]
    forgery.publish()
    assert_caught(frozen, "unsound-plan")
    assert "is also called" in frozen.govern("verify").text


def test_freeze_names_a_scorer_version_that_cannot_be_checked(frozen):
    forgery, task = forged_task(frozen, "sums")
    task["code"]["version"] = "0"
    forgery.publish()
    for command in ("verify", "report", "run"):
        assert_refused(frozen.govern(command, STUDY), "requires scorer/exact/0")


@pytest.mark.parametrize(
    "keys", [{"at_least": 70}, {"arm": None}, {"templates": "worst"}, {"basis": "estimate"}], ids=str
)
def test_a_rule_that_the_validator_refuses_is_signed_all_the_same(frozen, keys):
    forgery = Forgery(frozen)
    plan = forgery.body("freeze")["frozen"]["plan"]
    plan["rules"][0] |= keys
    plan["attempts"] = 2
    frozen.write(f"preregistrations/{STUDY}.yaml", plan)
    assert_caught(forgery.publish(), "unsound-plan")
    frozen.write("preregistrations/copy.yaml", plan)
    assert "error[unsound-rule]" in frozen.govern("validate").text


def test_amendment_names_another_analysis(frozen):
    frozen.edit_plan("at_least: 0.70", "at_least: 0.60")
    frozen.ok("amend", STUDY, "--reason", "A typo.")
    forgery = Forgery(frozen)
    del forgery.body("amendment")["frozen"]["analysis"]
    assert_caught(forgery.publish(), "false-amendment")
