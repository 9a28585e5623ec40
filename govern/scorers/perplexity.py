"""How surprised a model is by a text."""

import math
from collections.abc import Sequence

from govern.backends.base import Weigh
from govern.scorers.base import Case, Scored
from govern.scorers.built_in import BuiltInScorer
from govern.scorers.likelihoods import log_probabilities
from govern.sources.item import Item


class Perplexity(BuiltInScorer):
    """Both metrics score a text's bits: one over its tokens, the other over its UTF-8 bytes."""

    kind = "perplexity"
    roles = ("text",)
    keys = ("window", "stride")

    @property
    def weighs(self) -> bool:
        return True

    def problems(self) -> list[str]:
        spec, problems = self.endpoint.scorer, []
        if spec.stride and spec.window and spec.stride > spec.window:
            problems.append("`stride` is above `window`, which would leave tokens unscored. Lower it.")
        if self.endpoint.templates:
            problems.append("perplexity reads each text as it is, with no prompt. Remove `templates`.")
        return problems

    def approximations(self) -> list[str]:
        return [
            "Perplexity is per token, so it compares only arms with one tokenizer; bits per byte compares "
            "any. A text longer than the window is read in pieces, each without what lies before its window."
        ]

    def size(self, item: Item) -> int:
        _text(item)
        return 1

    def ask(self, item: Item) -> Weigh:
        return Weigh("", [_text(item)], self.endpoint.scorer.window, self.endpoint.scorer.stride)

    def score(self, cases: Sequence[Case]) -> list[Scored]:
        return [_scored(case) for case in cases]


def _text(item: Item) -> str:
    text = item.fields.get("text")
    if not isinstance(text, str) or not text.strip():
        raise ValueError("its text must be a text that is not blank")
    return text


def _scored(case: Case) -> Scored:
    found = log_probabilities(case, expected=1)
    if found is None:
        return Scored({"perplexity": None, "bits_per_byte": None})
    bits = abs(found[0]) / math.log(2)
    tokens, size = case.likelihoods[0].tokens, len(_text(case.item).encode())
    return Scored(
        {"perplexity": bits, "bits_per_byte": bits},
        totals={"perplexity": float(tokens), "bits_per_byte": float(size)},
    )


SCORER = Perplexity
