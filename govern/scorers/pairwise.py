"""A model judge's preference between an arm's response and the baseline's."""

from collections.abc import Sequence
from typing import NamedTuple

from govern.scorers.base import Case, Prediction, Scored
from govern.scorers.blank import is_blank
from govern.scorers.judges.base import Verdict
from govern.scorers.judges.scorer import JudgedScorer
from govern.scorers.judges.wording import request_text
from govern.sources.item import Item

WIN, TIE, LOSS = 1.0, 0.5, 0.0
_PREDICTIONS: dict[float | None, Prediction] = {WIN: True, TIE: "tie", LOSS: False, None: None}


class _Outcome(NamedTuple):
    """How a response fared against another."""

    score: float | None
    note: str
    order_decided: bool = False


class PairwiseScorer(JudgedScorer):
    """Asks in both orders. A response wins only if it is preferred in each."""

    kind = "pairwise"
    calibration_roles = ("prompt", "chosen", "rejected")

    def approximations(self) -> list[str]:
        return ["The win rate is the judge's preference, not people's.", *super().approximations()]

    def score(self, cases: Sequence[Case]) -> list[Scored]:
        outcomes = self._compare([(case.item, case.text, case.baseline) for case in cases])
        return [self._scored(case, outcome) for case, outcome in zip(cases, outcomes, strict=True)]

    def predict(self, examples: Sequence[Item]) -> list[Prediction]:
        pairs = [(example, example.fields["chosen"], example.fields["rejected"]) for example in examples]
        return [_PREDICTIONS[outcome.score] for outcome in self._compare(pairs)]

    def _compare(self, pairs: Sequence[tuple[Item, str, str]]) -> list[_Outcome]:
        settled = [_settled(ours, theirs) for _, ours, theirs in pairs]
        questions = [
            {"prompt": request_text(item), "first": first, "second": second}
            for (item, ours, theirs), outcome in zip(pairs, settled, strict=True)
            if outcome is None
            for first, second in ((ours, theirs), (theirs, ours))
        ]
        verdicts = iter(self.verdicts(questions))
        return [outcome or _judged(next(verdicts), next(verdicts)) for outcome in settled]

    def _scored(self, case: Case, outcome: _Outcome) -> Scored:
        if outcome.score is None:
            return Scored({metric.name: None for metric in self.metrics(())}, note=outcome.note)
        lead = _length(case.text) - _length(case.baseline)
        scores = {
            "win_rate": outcome.score,
            "position_disagreement": float(outcome.order_decided),
            "longer_win_rate": TIE if lead == 0 else outcome.score if lead > 0 else WIN - outcome.score,
        }
        return Scored(scores, note=outcome.note)


def _length(text: str) -> int:
    return 0 if is_blank(text) else len(text.strip())


def _settled(ours: str, theirs: str) -> _Outcome | None:
    """The outcome of a pair that needs no judge."""
    if is_blank(ours):
        return _Outcome(LOSS, "blank response: the judge was not asked")
    if is_blank(theirs):
        return _Outcome(WIN, "blank baseline: the judge was not asked")
    if ours.strip() == theirs.strip():
        # Any judge would pick the same place twice, which says nothing of its position bias.
        return _Outcome(TIE, "identical responses: the judge was not asked")
    return None


def _judged(placed_first: Verdict, placed_second: Verdict) -> _Outcome:
    """Each verdict says whether the response in first place is the better one."""
    note = f"placed first: {placed_first.note}; placed second: {placed_second.note}"
    if placed_first.answer is None or placed_second.answer is None:
        return _Outcome(None, note)
    if placed_first.answer == placed_second.answer:
        return _Outcome(TIE, note, order_decided=True)
    return _Outcome(WIN if placed_first.answer else LOSS, note)


SCORER = PairwiseScorer
