import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.forgery import Forgery
from tests.support.lab import Lab
from tests.support.verdicts import assert_caught, assert_clean, assert_disclosed, assert_refused

STUDY, SIGNERS = Lab.STUDY, "registry/allowed_signers"


@pytest.fixture
def agent(monkeypatch):
    """An ssh-agent of the test's own. A socket's path must be short, so it is not under tmp_path."""
    with tempfile.TemporaryDirectory() as folder:
        socket = str(Path(folder, "agent"))
        with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE) as process:
            process.stdout.readline()  # Printed once it listens.
            monkeypatch.setenv("SSH_AUTH_SOCK", socket)
            yield
            process.terminate()


def limit(lab, **options):
    """Give the first signer a validity period."""
    period = "".join(f',{name.replace("_", "-")}="{time:%Y%m%d%H%M%S}Z"' for name, time in options.items())
    lab.edit(
        SIGNERS, 'owner@example.org namespaces="govern"', f'owner@example.org namespaces="govern"{period}'
    )
    lab.commit()


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def test_an_agent_signs_for_a_public_key_file_or_gits_literal_key(draft, agent):
    public = draft.home / "agent.pub"
    draft.key().with_suffix(".key.pub").rename(public)
    assert_refused(draft.govern("freeze", STUDY, "--key", public), "load it with ssh-add")
    subprocess.run(["ssh-add", "-q", draft.key()], check=True)
    draft.ok("freeze", STUDY, "--key", public)
    draft.git("config", "user.signingkey", f"key::{public.read_text().strip()}")
    assert draft.process("run", STUDY, env={"GOVERN_KEY": ""}).code == 0
    assert_clean(draft)


def test_a_passphrase_is_asked_for_and_a_wrong_one_writes_nothing(draft, monkeypatch):
    subprocess.run(
        ["ssh-keygen", "-q", "-p", "-a", "1", "-P", "", "-N", "sesame", "-f", draft.key()], check=True
    )
    askpass = draft.home / "askpass"
    askpass.write_text('#!/bin/sh\necho "$PHRASE"\n')
    askpass.chmod(0o700)
    for name, value in {"SSH_ASKPASS": askpass, "SSH_ASKPASS_REQUIRE": "force", "PHRASE": "barley"}.items():
        monkeypatch.setenv(name, str(value))
    assert_refused(draft.govern("freeze", STUDY), "incorrect passphrase")
    assert draft.records() == []
    monkeypatch.setenv("PHRASE", "sesame")
    draft.ok("freeze", STUDY)
    assert_clean(draft)


@pytest.mark.parametrize("kind", ["ecdsa", "rsa"])
def test_other_kinds_of_key(draft, kind):
    bits = {"ecdsa": "256", "rsa": "2048"}[kind]
    subprocess.run(
        ["ssh-keygen", "-q", "-t", kind, "-b", bits, "-N", "", "-f", draft.home / f"{kind}.key"], check=True
    )
    draft.ok("freeze", STUDY, "--key", draft.enrol(kind))
    assert_clean(draft)


def test_keys_that_cannot_sign_are_refused_with_a_fix(draft):
    assert_refused(draft.govern("freeze", STUDY, "--key", draft.key("stranger")), "govern init --key")
    assert_refused(draft.govern("freeze", STUDY, "--key", "3AA5C34371567BD2"), "GPG key id cannot")
    assert_refused(draft.govern("freeze", STUDY, "--key", "README.md"), "ssh-keygen cannot use")
    draft.key().chmod(0o644)
    assert_refused(draft.govern("freeze", STUDY), "chmod 600")
    assert draft.records() == []


def test_after_a_rotation_old_records_hold_and_the_old_key_signs_no_more(frozen):
    forgery = Forgery(frozen)
    forgery.record("freeze")["time"] = f"{days_ago(0.5):%FT%TZ}"
    forgery.publish()
    successor = frozen.enrol("successor")
    limit(frozen, valid_before=days_ago(0.25))
    assert_clean(frozen)
    assert_refused(frozen.govern("run", STUDY), "was not allowed to sign")
    frozen.ok("run", STUDY, "--key", successor)
    assert_disclosed(frozen, "new-signer")


def test_a_key_signs_nothing_before_its_period_or_outside_its_namespace(frozen):
    limit(frozen, valid_after=days_ago(-1))
    assert_caught(frozen, "expired-signer")
    frozen.git("revert", "--no-edit", "HEAD")
    frozen.edit(SIGNERS, '"govern"', '"git"')
    assert_caught(frozen, "expired-signer")


def test_revoking_a_key_breaks_its_studies_until_they_are_withdrawn(finished):
    successor = finished.enrol("successor")
    finished.write("registry/revoked_signers", finished.key().with_suffix(".key.pub").read_text())
    finished.commit()
    assert_caught(finished, "revoked-signer")
    assert finished.findings("--signers", finished.root / SIGNERS) == ["revoked-signer"]
    assert_refused(finished.govern("withdraw", STUDY, "--reason", "Leaked."), "revoked")
    finished.ok("withdraw", STUDY, "--reason", "The key leaked.", "--key", successor)
    assert_disclosed(finished, "revoked-signer", "acknowledged")


def test_the_auditors_signers_replace_the_teams_and_name_them(finished):
    own = finished.home / "signers"
    own.write_text(f"# Checked in person.\r\nevals {finished.key().with_suffix('.key.pub').read_text()}")
    finished.git("rm", SIGNERS)
    assert finished.findings() == ["unknown-signer"]
    listed = subprocess.run(["ssh-keygen", "-l", "-f", finished.key()], capture_output=True, text=True)
    assert f"signed by evals {listed.stdout.split()[1]}" in finished.ok("verify", "--signers", own).out
    own.write_text("\nevals ssh-ed25519\n")
    assert_refused(finished.govern("verify", "--signers", own), "signers:2")
