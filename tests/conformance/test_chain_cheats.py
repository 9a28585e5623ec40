"""Changing the ledger: its records, their order, their signatures and their dates."""

import shutil

from tests.support.forgery import Forgery, drop_copies, erase_history, remove_records, write_signed
from tests.support.lab import Lab
from tests.support.surroundings import copy_plan, head_of
from tests.support.verdicts import assert_caught, assert_clean, assert_disclosed, assert_refused

STUDY, SIGNERS = Lab.STUDY, "registry/allowed_signers"
RESULT = f"preregistrations/{STUDY}/0003-result.json"


def test_verdict_edited(finished):
    finished.edit(RESULT, '"verdict": "fail"', '"verdict": "pass"')
    assert_caught(finished, "bad-signature")


def test_signature_stripped(finished):
    finished.git("rm", f"{RESULT}.sig")
    assert_caught(finished, "missing-signature")


def test_signature_taken_from_another_record(finished):
    shutil.copy(finished.ledger() / "0002-attempt.json.sig", finished.root / f"{RESULT}.sig")
    assert_caught(finished, "bad-signature")


def test_record_names_one_signer_and_is_signed_by_another(finished):
    write_signed(finished.root / RESULT, (finished.root / RESULT).read_bytes(), finished.enrol("second"))
    assert_caught(finished, "bad-signature")


def test_signed_by_a_key_that_is_not_enrolled(finished):
    forgery = Forgery(finished)
    forgery.give_to("stranger", forgery.record("result"))
    forgery.sign()
    assert_caught(finished, "unknown-signer")


def test_new_signer_enrolled_to_run_the_study(frozen):
    auditors = shutil.copy(frozen.root / SIGNERS, frozen.home / "signers")
    frozen.ok("run", STUDY, "--key", frozen.enrol("newcomer"))
    assert_disclosed(frozen, "new-signer")
    assert frozen.findings("--signers", auditors) == ["unknown-signer"]


def test_whole_ledger_signed_again_by_a_new_signer_is_caught_only_by_the_auditors_signers(finished):
    auditors = shutil.copy(finished.root / SIGNERS, finished.home / "signers")
    finished.enrol("newcomer")
    forgery = Forgery(finished)
    forgery.give_to("newcomer")
    forgery.body("freeze")["frozen"]["signers"] = [forgery.record("freeze")["key"]]
    forgery.publish()
    assert_clean(finished)
    assert finished.findings("--signers", auditors) == ["unknown-signer"]


def test_record_with_a_field_that_no_reader_checks(finished):
    data = (finished.root / RESULT).read_bytes().replace(b'"kind"', b'"approved": true, "kind"')
    write_signed(finished.root / RESULT, data, finished.key())
    assert_caught(finished, "record-schema")


def test_record_whose_subject_is_another_study(finished):
    data = (finished.root / RESULT).read_bytes().replace(b'"name": "release-gate"', b'"name": "other"')
    write_signed(finished.root / RESULT, data, finished.key())
    assert_caught(finished, "record-schema")


def test_attempt_deleted(finished):
    remove_records(finished, 2)
    erase_history(finished)
    assert_caught(finished, "broken-chain")


def test_attempt_deleted_and_the_rest_signed_again(finished):
    forgery = Forgery(finished)
    forgery.records.remove(forgery.record("attempt"))
    forgery.publish()
    assert_caught(finished, "out-of-order")


def test_ledger_truncated(finished):
    remove_records(finished, 2, 3)
    finished.commit()
    assert_caught(finished, "history-rewritten")
    assert_refused(finished.govern("run", STUDY), "history-rewritten", code=3)


def test_ledger_truncated_with_its_history_is_caught_only_by_expect(finished):
    head = head_of(finished)
    finished.git("reset", "--hard", "HEAD~2")
    drop_copies(finished)
    assert_clean(finished)
    assert finished.findings("--expect", head) == ["missing-head"]


def test_result_removed_and_its_rows_left_behind(finished):
    (finished.root / RESULT).unlink()
    erase_history(finished)
    assert_caught(finished, "stray-file")


def test_records_reordered_by_renaming(finished):
    for old, new in (("0002-attempt", "0003-attempt"), ("0003-result", "0002-result")):
        for path in finished.ledger().glob(f"{old}.*"):
            path.rename(path.with_name(path.name.replace(old, new)))
    erase_history(finished)
    assert_caught(finished, "broken-chain")


def test_attempt_put_before_the_freeze_and_signed_again(finished):
    forgery = Forgery(finished)
    forgery.records = [forgery.record("attempt"), forgery.record("freeze")]
    forgery.publish()
    assert_caught(finished, "out-of-order")


def test_earlier_record_signed_again_under_the_later_ones(finished):
    freeze = finished.ledger() / "0001-freeze.json"
    write_signed(freeze, freeze.read_bytes().replace(b'"online"', b'"offline"'), finished.key())
    erase_history(finished)
    assert_caught(finished, "broken-chain")


def test_ledger_transplanted_to_another_study(finished):
    copy_plan(finished, "other")
    shutil.copytree(finished.ledger(), finished.ledger("other"))
    finished.commit()
    assert_caught(finished, "broken-chain", study="other")


def test_run_transplanted_from_another_freeze(finished):
    forgery, folder = Forgery(finished), finished.ledger()
    run = {path: path.read_bytes() for path in folder.glob("000[23]-*")}
    forgery.records = forgery.records[:1]
    forgery.body("freeze")["frozen"]["plan"]["title"] = "Another promise"
    forgery.sign()
    for path, data in run.items():
        path.write_bytes(data)
    erase_history(finished)
    assert_caught(finished, "broken-chain")


def dated(lab, kind, time):
    forgery = Forgery(lab)
    forgery.record(kind)["time"] = time
    forgery.publish()
    return lab


def test_result_dated_before_its_attempt(finished):
    assert_caught(dated(finished, "result", "2020-01-01T00:00:00Z"), "backdated")


def test_result_dated_in_the_future(finished):
    assert_caught(dated(finished, "result", "2999-01-01T00:00:00Z"), "backdated")


def test_freeze_backdated(finished):
    assert_disclosed(dated(finished, "freeze", "2020-01-01T00:00:00Z"), "backdated")


def test_expired_key_used_with_an_earlier_date(frozen):
    frozen.edit(SIGNERS, 'namespaces="govern"', 'namespaces="govern",valid-before="20210101Z"')
    assert_caught(frozen, "expired-signer")
    assert_disclosed(dated(frozen, "freeze", "2020-01-01T00:00:00Z"), "backdated")
