"""A reply in which no answer is found is wrong, stays in n, and is counted beside the figure."""

from tests.support.studies import endpoint, metric, outcome, questions, quiz, rule


def test_unread_replies_are_wrong_counted_and_warned_of(tmp_path):
    replies = {"new": ["5"] * 36 + ["6", "Five.", "No idea.", " "], "old": ["5"] * 39 + ["Five."]}
    arms = {
        arm: [{"id": f"q{n}", "response": text} for n, text in enumerate(texts)]
        for arm, texts in replies.items()
    }
    entry = endpoint({"kind": "exact", "extract": "last-number"})
    lab = quiz(tmp_path, arms, [rule(at_least=0.1)], rows=questions(40, answer=lambda n: 5), entry=entry)
    report = outcome(lab)
    figure = metric(report)
    assert (figure["value"], figure["n"], figure["unread"], figure["empty"]) == (0.9, 40, 2, 1)
    (warning,) = (one for one in report["warnings"] if "No answer could be read" in one)
    assert "2 of 40 responses of new to quiz" in warning
    assert "1 of 40 unread" in " ".join(lab.ok("report", "study").text.split())
    lab.ok("verify")
