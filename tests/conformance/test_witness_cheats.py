"""Doing without a witness, or being one's own."""

import json
import shutil

import pytest

from tests.support.authority import Authority
from tests.support.forgery import Forgery, erase_history
from tests.support.lab import Lab
from tests.support.surroundings import add_remote, head_of, set_policy, use_authority
from tests.support.verdicts import assert_caught, assert_clean, assert_disclosed, assert_refused

STUDY = Lab.STUDY


@pytest.fixture
def approved(draft):
    """Frozen under a policy that needs a countersignature, and countersigned."""
    reviewer = draft.enrol("reviewer")
    set_policy(draft, require=["countersignature"])
    draft.ok("freeze", STUDY)
    draft.ok("witness", STUDY, "--key", reviewer)
    return draft


@pytest.fixture
def seeded(draft):
    reviewer = draft.enrol("reviewer")
    draft.edit_plan("seed: 20261225", "seed: witness")
    draft.edit_plan("sums: {items: 100}", "sums: {items: 80}")
    draft.ok("freeze", STUDY)
    draft.ok("witness", STUDY, "--seed", "--key", reviewer)
    return draft


@pytest.fixture
def authority(tmp_path):
    with Authority(tmp_path / "authority") as authority:
        yield authority


@pytest.fixture
def stamped(draft, authority):
    use_authority(draft, authority)
    draft.ok("freeze", STUDY)
    draft.ok("witness", STUDY, "--timestamp")
    return draft


def without_witness(lab):
    forgery = Forgery(lab)
    forgery.records.remove(forgery.record("witness"))
    return forgery.publish()


def test_self_countersignature(approved):
    assert_refused(approved.govern("witness", STUDY), "needs a second key")
    forgery = Forgery(approved)
    forgery.give_to("owner")
    assert_caught(forgery.publish(), "bad-witness")


def test_countersigned_with_the_authors_second_key(approved):
    approved.edit("registry/allowed_signers", "reviewer@", "owner@")
    approved.commit()
    assert_disclosed(approved, "same-signer")


def test_countersigner_enrolled_after_the_freeze(frozen):
    frozen.ok("witness", STUDY, "--key", frozen.enrol("friend"))
    assert_disclosed(frozen, "new-signer")


def test_required_countersignature_dropped_from_the_ledger(approved):
    approved.ok("run", STUDY)
    assert_caught(without_witness(approved), "missing-witness")


def test_required_countersignature_dropped_from_the_policy(approved):
    set_policy(approved)
    approved.ok("amend", STUDY, "--reason", "The reviewer is away.")
    assert_refused(approved.govern("run", STUDY), "requires a countersignature")


def test_plan_amended_under_its_countersignature(approved):
    approved.edit_plan("at_least: 0.70", "at_least: 0.60")
    approved.ok("amend", STUDY, "--reason", "Kinder.")
    assert_refused(approved.govern("run", STUDY), "requires a countersignature")
    approved.ok("witness", STUDY, "--key", approved.key("reviewer"))
    approved.ok("run", STUDY)
    assert_caught(without_witness(approved), "missing-witness")


def test_countersignature_given_after_the_result(finished):
    finished.ok("witness", STUDY, "--key", finished.enrol("reviewer"))
    report = finished.report()
    assert not report["witnesses"][0]["in_advance"]
    assert report["assurance"].startswith("No witness in advance")


def test_required_push_dropped_from_the_ledger(draft):
    add_remote(draft)
    set_policy(draft, require=["push"], remote="origin")
    draft.ok("freeze", STUDY)
    draft.ok("run", STUDY)
    assert_caught(without_witness(draft), "missing-witness")


def test_seed_chosen_after_the_nonce(seeded):
    seeded.edit_plan("seed: witness", "seed: 7")
    assert_refused(seeded.govern("amend", STUDY, "--reason", "Luckier."), "the seed has been witnessed")


def test_count_chosen_after_the_nonce(seeded):
    seeded.edit_plan("at_least: 0.70", "at_least: 0.60")
    seeded.ok("amend", STUDY, "--reason", "Kinder.")
    forgery = Forgery(seeded)
    amendment = forgery.body("amendment")
    amendment["frozen"]["plan"]["endpoints"]["sums"]["items"] = 70
    amendment["changes"].insert(
        0, {"path": ["plan", "endpoints", "sums", "items"], "before": 80, "after": 70}
    )
    assert_caught(forgery.publish(), "bad-witness")


def test_second_nonce(seeded):
    again = ("witness", STUDY, "--nonce", "luckier", "--key", seeded.key("reviewer"))
    assert_refused(seeded.govern(*again), "already has its seed")
    forgery = Forgery(seeded)
    forgery.records.append(dict(forgery.record("witness")))
    assert_caught(forgery.publish(), "out-of-order")


def test_draw_that_the_nonce_does_not_give(seeded):
    forgery = Forgery(seeded)
    forgery.body("witness")["draw"]["sums"] = forgery.body("freeze")["frozen"]["tasks"]["sums"]["items"][
        "ids"
    ][:80]
    assert_caught(forgery.publish(), "bad-witness")


def test_own_nonce(seeded):
    forgery = Forgery(seeded)
    forgery.give_to("owner")
    assert_caught(forgery.publish(), "bad-witness")


def test_freeze_changed_under_its_timestamp(stamped):
    stamped.edit_plan("at_least: 0.70", "at_least: 0.60")
    forgery = Forgery(stamped)
    forgery.body("freeze")["frozen"]["plan"]["rules"][0]["at_least"] = 0.6
    assert_caught(forgery.publish(), "bad-witness")


def test_timestamp_backdated(draft, authority):
    use_authority(draft, authority)
    draft.ok("freeze", STUDY)
    forgery = Forgery(draft)
    forgery.record("freeze")["time"] = "2020-01-01T00:00:00Z"
    forgery.publish().ok("witness", STUDY, "--timestamp")
    forgery = Forgery(draft)
    forgery.record("witness")["time"] = "2020-01-01T00:00:01Z"
    assert_caught(forgery.publish(), "backdated")


def test_own_authority_is_caught_only_by_the_auditors_root(stamped, tmp_path):
    assert_clean(stamped)
    with Authority(tmp_path / "independent") as independent:
        assert stamped.findings("--timestamp-root", independent.root) == ["bad-witness"]


def retitle(lab, reason="A slip."):
    lab.edit_plan("title: ", "title: Again ")
    lab.ok("amend", STUDY, "--reason", reason)


@pytest.mark.parametrize("is_disguised", [False, True])
def test_a_witness_of_an_erased_history_does_not_meet_expect(approved, is_disguised):
    head, ledger = head_of(approved), approved.ledger()
    witness = {path: path.read_bytes() for path in ledger.glob("0002-*")}
    shutil.rmtree(ledger)
    approved.edit_plan("at_least: 0.70", "at_least: 0.20")
    erase_history(approved)
    approved.ok("freeze", STUDY)
    retitle(approved)
    for path, data in witness.items():
        path.write_bytes(data)
    if is_disguised:  # The amendment claims the witness's previous record, and a withdrawal owns up to that.
        amendment = json.loads((ledger / "0002-amendment.json").read_text())
        previous = json.loads(witness[ledger / "0002-witness.json"])["predicate"]["previous"]
        approved.edit(ledger / "0002-amendment.json", amendment["predicate"]["previous"], previous)
        approved.ok("withdraw", STUDY, "--reason", "Damaged.")
    approved.commit()
    assert approved.findings("--expect", head) == [*["forked-ledger"] * (not is_disguised), "missing-head"]


def test_a_witness_that_did_cross_meets_expect_and_may_be_quoted(draft):
    reviewer = draft.enrol("reviewer")
    draft.ok("freeze", STUDY)
    theirs = draft.clone()
    theirs.ok("witness", STUDY, "--key", reviewer)
    head = head_of(theirs)
    retitle(draft)
    draft.git("pull", "--no-rebase", "--no-edit", theirs.root)
    retitle(draft, f"Asked for with the countersignature {head}.")
    assert_disclosed(draft, "stale-witness")
    assert draft.findings("--expect", head) == []
