import shutil
import subprocess

import pytest

from govern.plan.freeze import amend, freeze
from govern.plan.withdraw import withdraw
from govern.run.attempt import run
from govern.scaffold.init import init
from tests.support.drafts import PLAN, REGISTRY, STUDY

pytest_plugins = ["tests.support.drafts"]

RECORD = f"preregistrations/{STUDY}/0001-freeze.json"


@pytest.fixture
def signing(valid, tmp_path, monkeypatch):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    monkeypatch.setenv("GOVERN_KEY", str(tmp_path / "key"))
    init(valid.root)
    return valid


@pytest.fixture
def frozen(signing):
    freeze(signing.commit().workspace, STUDY)
    return signing


def test_lowered_threshold_shows_both_values_until_it_is_amended(frozen):
    finding = frozen.edit(PLAN, "at_least: 0.70", "at_least: 0.60").only("plan-changed")
    assert finding.message == "`rules[0].at_least` is 0.6, but was signed as 0.7 in 0001-freeze.json"
    assert finding.source_line[finding.column - 1 :] == "0.60"
    amend(frozen.workspace, STUDY, "A mistake.")
    assert frozen.findings() == []


def test_comments_order_defaults_and_unused_entries_may_change(frozen):
    frozen.plan(attempts=1, seed=None).plan(seed=20261225).edit(PLAN, "rules:", "# Ours.\nrules:")
    assert frozen.model("unused").pin().findings() == []


def test_dropped_rule(frozen):
    frozen.write(PLAN, frozen.read(PLAN).partition("  - id: no-new-compliance")[0])
    assert "no-new-compliance" in frozen.only("plan-changed").message


def test_changed_endpoint(frozen):
    frozen.registry(endpoints={"sums": {"scorer": {"extract": "last-number"}}}).only("plan-changed")


def test_swapped_data_is_found_after_pinning_again(frozen):
    frozen.write("data/sums.jsonl", frozen.read("data/sums.jsonl").replace("?", "!", 1)).only("stale-lock")
    assert "sums.jsonl of `sums` has SHA-256" in frozen.pin().only("plan-changed").message


def test_deleted_plan_until_it_is_withdrawn(frozen):
    (frozen.root / PLAN).unlink()
    assert frozen.only("plan-changed").file == PLAN
    withdraw(frozen.workspace, STUDY, "Not needed.")
    assert frozen.findings() == []


def test_unreadable_record(frozen):
    assert frozen.write(RECORD, "{}").only("plan-changed").file == RECORD


def test_later_policy_warns_about_old_studies_and_stops_new_ones(frozen):
    frozen.registry(policy={"imported": False, "licences": ["MIT"]})
    assert frozen.broken() == ["licence-not-allowed?"] * 2
    assert frozen.study() == ["imported-not-allowed"] * 2 + ["licence-not-allowed"] * 2
    shutil.copy(frozen.root / PLAN, frozen.root / "preregistrations/next.yaml")
    assert frozen.broken() == frozen.study()


def test_source_gated_after_the_freeze_warns(signing, stand_in):
    repo = stand_in.model("org/model")
    signing.registry(sources={"model": {"kind": "model", "hub": "org/model"}})
    signing.plan(arms={"third": {"model": "model"}}).pin().commit()
    freeze(signing.workspace, STUDY)
    repo.gated = "auto"
    assert signing.pin().broken() == ["plan-changed?", "gated?"]
    assert "gated" in signing.study()


def test_a_warning_about_the_hub_does_not_keep_verify_from_finding_swapped_data(draft, stand_in):
    repo = stand_in.model("org/model")
    draft.edit(REGISTRY, "sources:\n", "sources:\n  model: {kind: model, hub: org/model}\n")
    draft.edit_plan("arms:\n", "arms:\n  third: {model: model}\n")
    draft.ok("pin")
    draft.commit()
    draft.ok("freeze", STUDY)
    repo.gated = "auto"
    draft.ok("pin")
    assert draft.findings() == []
    draft.edit("data/sums.jsonl", "?", "!")
    assert draft.findings() == ["source-changed"]
    assert "plan-changed" in draft.findings(severity="warning")


def test_later_training_data_is_an_error_until_the_study_has_its_result(frozen):
    source = {"kind": "dataset", "path": "data/sums.jsonl", "licence": "MIT"}
    training = source | {"role": "training", "fields": {"prompt": "question"}}
    finding = frozen.registry(sources={"next": training}).pin().only("training-overlap")
    assert f"signed into {STUDY}" in finding.fix
    run(frozen.commit().workspace, STUDY)
    assert frozen.broken() == ["training-overlap?"]
    assert frozen.study() == ["training-overlap"]
    shutil.copy(frozen.root / PLAN, frozen.root / "preregistrations/next.yaml")
    assert frozen.broken() == ["training-overlap"]


def test_a_gate_that_only_warns_does_not_excuse_a_missing_overlap_search(signing, stand_in):
    repo = stand_in.dataset("org/sums", {"train.jsonl": signing.read("data/sums.jsonl").encode()})
    copy = {"kind": "dataset", "path": "data/requests.csv", "licence": "MIT"}
    signing.registry(sources={"sums": {"path": None, "licence": None, "hub": "org/sums"}, "copy": copy})
    freeze(signing.pin().commit().workspace, STUDY)
    repo.gated = "auto"
    assert signing.pin().broken() == ["plan-changed?", "gated?"]
    signing.registry(sources={"copy": {"role": "training", "fields": {"prompt": "prompt"}}})
    assert "stale-lock" in signing.broken()
