"""Two people work on one ledger, each with a clone and a clock."""

from contextlib import contextmanager
from datetime import datetime, timedelta
from unittest import mock

import pytest

from tests.support.authority import Authority
from tests.support.lab import Lab
from tests.support.surroundings import quiz, set_policy, use_authority
from tests.support.verdicts import assert_caught, assert_clean, assert_disclosed, assert_refused

STUDY = Lab.STUDY


@pytest.fixture
def authority(tmp_path):
    with Authority(tmp_path / "authority") as authority:
        yield authority


@contextmanager
def clock_ahead(hours):
    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(hours=hours)

    with mock.patch("govern.plan.writer.datetime", Clock), mock.patch("govern.ledger.verify.datetime", Clock):
        yield


def countersign(lab, *options):
    lab.ok("witness", STUDY, "--key", lab.key("reviewer"), *options)


def amend(lab):
    plan = lab.ledger().with_suffix(".yaml")
    plan.write_text(plan.read_text().replace("at_least: 0.70", "at_least: 0.65").replace("A study", "Again"))
    lab.ok("amend", STUDY, "--reason", "A slip.")


def merge(lab, other):
    lab.git("pull", "--no-rebase", "--no-edit", other.root)


def frozen_with_a_reviewer(lab):
    """Returns the reviewer's clone."""
    lab.enrol("reviewer")
    lab.ok("freeze", STUDY)
    return lab.clone("reviewer")


@pytest.mark.parametrize("hours", [8, 23])
def test_a_fast_clock_blocks_nobody(draft, authority, hours):
    use_authority(draft, authority)
    frozen_with_a_reviewer(draft)
    with clock_ahead(hours):
        countersign(draft)
    draft.ok("witness", STUDY, "--timestamp")
    draft.ok("run", STUDY)
    draft.ok("withdraw", STUDY, "--reason", "Done.")
    assert_clean(draft)


def test_a_clock_over_a_day_fast_is_named_and_waiting_mends_it(draft):
    frozen_with_a_reviewer(draft)
    with clock_ahead(30):
        countersign(draft)
    refused = draft.govern("run", STUDY)
    assert_refused(refused, "reviewer@example.org's clock is fast", 3)
    assert "wait until" in refused.err
    with clock_ahead(7):
        draft.ok("run", STUDY)


@pytest.mark.parametrize("merger", ["author", "reviewer"])
def test_a_countersignature_that_crossed_with_an_amendment_is_asked_for_again(draft, merger):
    set_policy(draft, require=["countersignature"])
    theirs = frozen_with_a_reviewer(draft)
    countersign(theirs)
    amend(draft)
    first, second = (draft, theirs) if merger == "author" else (theirs, draft)
    merge(first, second)
    merge(second, first)
    for lab in (draft, theirs):
        assert_disclosed(lab, "stale-witness")
        lab.ok("validate", "--staged")
    assert_refused(draft.govern("run", STUDY), "requires a countersignature")
    assert f"govern witness {STUDY}" in draft.ok("status").out
    countersign(theirs)
    merge(draft, theirs)
    draft.ok("run", STUDY)
    auditor = draft.clone("auditor")
    assert_clean(auditor)
    assert [witness["in_advance"] for witness in auditor.report()["witnesses"]] == [True]


def test_two_crossed_witnesses_are_both_given_again_and_neither_is_replaced(draft, authority):
    use_authority(draft, authority, require=["countersignature", "timestamp"])
    theirs = frozen_with_a_reviewer(draft)
    countersign(theirs)
    theirs.ok("witness", STUDY, "--timestamp")
    amend(draft)
    merge(draft, theirs)
    assert_disclosed(draft, "stale-witness", "stale-witness")
    countersign(draft)
    draft.ok("witness", STUDY, "--timestamp")
    draft.ok("run", STUDY)
    assert draft.records() == ["freeze", "amendment", *["witness"] * 4, "attempt", "result"]
    assert_clean(draft)
    draft.ok("site")
    draft.ok("verify", "--site", "build/site")


def test_a_crossed_seed_is_a_fork(tmp_path):
    lab = quiz(tmp_path, {"trivial": "echo"}, pool=40, items=20, seed="witness")
    theirs = frozen_with_a_reviewer(lab)
    countersign(theirs, "--seed")
    amend(lab)
    merge(lab, theirs)
    assert_caught(lab, "forked-ledger")


@pytest.mark.parametrize("is_countersigned", [True, False])
def test_a_crossed_attempt_is_a_fork(draft, is_countersigned):
    theirs = frozen_with_a_reviewer(draft)
    if is_countersigned:
        countersign(theirs)
    theirs.ok("run", STUDY)
    amend(draft)
    merge(draft, theirs)
    assert_caught(draft, "forked-ledger")


def test_a_crossed_witness_cannot_be_deleted(draft):
    theirs = frozen_with_a_reviewer(draft)
    countersign(theirs)
    amend(draft)
    merge(draft, theirs)
    draft.git("rm", f"preregistrations/{STUDY}/0002-witness.*")
    assert_caught(draft, "history-rewritten")
