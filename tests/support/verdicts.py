"""What must follow when a cheat is caught, disclosed, or not there at all."""

from tests.support.lab import Lab


def assert_caught(lab, *rules, study=Lab.STUDY):
    """Exactly these rules fail `verify`, and no report gives a verdict."""
    assert lab.findings() == sorted(rules)
    assert lab.govern("report", study).code == 3


def assert_disclosed(lab, *rules):
    """`verify` passes, with exactly these warnings."""
    assert [finding["rule"] for finding in lab.ok("verify", "--format", "json").json["findings"]] == list(
        rules
    )


def assert_clean(lab):
    assert_disclosed(lab)


def assert_refused(done, words, code=2):
    assert (done.code, words in done.err) == (code, True), done.text
