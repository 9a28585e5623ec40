"""A reply in which no answer is found is wrong, stays in n, and is counted beside the figure."""

from govern.scorers.base import Scored
from govern.scorers.exact import SCORER
from tests.support.studies import RIGHT, marked, metric, outcome, quiz, rule


def test_unread_replies_are_wrong_counted_and_warned_of(tmp_path, monkeypatch):
    def score(self, cases):
        return [Scored({"accuracy": case.text == RIGHT}, unread=case.text != RIGHT) for case in cases]

    monkeypatch.setattr(SCORER, "score", score)
    lab = quiz(tmp_path, {"new": marked("1" * 7 + "00 "), "old": marked("1" * 10)}, [rule(at_least=0.1)])
    report = outcome(lab)
    figure = metric(report)
    assert (figure["value"], figure["n"], figure["unread"], figure["empty"]) == (0.7, 10, 2, 1)
    (warning,) = (one for one in report["warnings"] if "No answer could be read" in one)
    assert "2 of 10 responses of new to quiz" in warning
    assert "2 of 10 unread" in lab.ok("report", "study").text
    lab.ok("verify")
