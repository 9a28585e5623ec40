"""A study that a known flaw touches keeps its verdict, and says so wherever it is shown."""

import pytest

from tests.support import format_1


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return format_1.finished_lab(tmp_path_factory.mktemp("errata"))


def test_only_the_rules_that_a_flaw_touches_are_named(lab):
    report = lab.report("judged")
    (erratum,) = (one for one in report["errata"] if one["id"] == "judge-errors")
    calibrated = {judge["endpoint"] for judge in report["judges"]}
    touched = [rule["id"] for rule in report["rules"] if rule["rule"]["metric"].split(".")[0] in calibrated]
    assert erratum["rules"] == touched != []
    assert report["verdict"] == format_1.stored("reports/judged.json")["verdict"]
    assert "judge-errors" not in [one["id"] for one in lab.report("weighed")["errata"]]


@pytest.mark.parametrize("output", ["text", "markdown", "junit", "csv"])
def test_every_format_carries_it(lab, output):
    assert "that its calibration measured" in " ".join(
        lab.govern("report", "judged", "--format", output).out.split()
    )


def test_the_page_carries_it(lab):
    lab.ok("site")
    assert "Erratum judge-errors" in (lab.root / "build/site/studies/judged/index.html").read_text()
