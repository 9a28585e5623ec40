"""`status` recomputes a result once in each clone, and nothing false gets through that way."""

from govern.core.analysis import versions
from govern.core.digests import digest_bytes
from tests.support.forgery import Forgery
from tests.support.verdicts import assert_caught


def state_of(lab):
    (study,) = lab.ok("status", "--format", "json").json["studies"]
    return study["state"]


def test_a_result_is_recomputed_once_and_its_rows_are_always_hashed(finished, monkeypatch):
    assert state_of(finished) == "finished"
    monkeypatch.setitem(versions.ANALYSES, versions.LATEST, None)
    assert state_of(finished) == "finished"
    (finished.ledger() / "0003-items.jsonl").write_text("")
    assert state_of(finished) == "broken"


def test_a_false_result_is_never_remembered_and_no_other_command_asks(finished):
    assert state_of(finished) == "finished"
    forgery = Forgery(finished)
    forgery.body("result")["outcome"]["figures"]["verdict"] = "pass"
    forgery.publish()
    assert state_of(finished) == state_of(finished) == "broken"
    (memory,) = (finished.root / ".git/govern").glob("recomputed-*")
    memory.write_text(digest_bytes((finished.ledger() / "0003-result.json").read_bytes()))
    assert_caught(finished, "wrong-figures")
    assert state_of(finished.clone()) == "broken"
