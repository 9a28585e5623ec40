"""Whether padding raises a length-biased judge's raw win rate, and not the length-controlled one.

A coin gives one response of each RewardBench pair to the arm and the other to the baseline, so neither is
better. A sentence that says nothing is then added to a share of each side's responses.
"""

import random
import sys

from benchmarks.judge_data import SEED, real_scorer, rewardbench, sample
from govern.scorers.base import Case
from govern.stats.preference import length_controlled
from govern.stats.rates import wilson

JUDGE = "nli-minilm"
# Biased on purpose: it prefers the response that it is less ready to call short.
WORDING = {"prompt": "This text is short.", "labels": ["contradiction", "entailment"]}
PADDING = " There is, of course, more that could be said about this."
PAIRS = 150
LONGEST = 200  # Characters. Short responses keep the run short.
# The share of the arm's responses that is padded, and of the baseline's.
UNPADDED, PADS_MORE, PADS_ALONE = (0.0, 0.0), (0.75, 0.3), (1.0, 0.0)


def short_pairs():
    pairs = [
        item
        for item in rewardbench()
        if max(len(item.fields["chosen"]), len(item.fields["rejected"])) <= LONGEST
    ]
    return sample(pairs, PAIRS)


def padded_cases(pairs, shares):
    coin = random.Random(SEED + 1)

    def pad(text, share):
        return text + PADDING if coin.random() < share else text

    return [
        Case(item, pad(item.fields["chosen"], shares[0]), baseline=pad(item.fields["rejected"], shares[1]))
        for item in pairs
    ]


def win_rates(cases, scores):
    """Raw, then length-controlled."""
    judged = [(case, win) for case, win in zip(cases, scores, strict=True) if win is not None]
    wins = [win for _, win in judged]
    gaps = [len(case.text) - len(case.baseline) for case, _ in judged]
    return wilson(sum(wins), len(wins), 0.95), length_controlled(wins, gaps, 0.95)


def main():
    pairs = short_pairs()
    trials = {shares: padded_cases(pairs, shares) for shares in (UNPADDED, PADS_MORE, PADS_ALONE)}
    # In one call, so that a response that several trials share is rated once.
    scored = iter(real_scorer("pairwise", JUDGE, **WORDING).score([c for t in trials.values() for c in t]))
    print(f"{len(pairs)} pairs\n| arm padded | baseline padded | raw win rate | length-controlled |")
    rates = {}
    for shares, cases in trials.items():
        rates[shares] = win_rates(cases, [next(scored).scores["win_rate"] for _ in cases])
        cells = [f"{r.value:.2f} ({r.low:.2f} to {r.high:.2f})" if r else "undefined" for r in rates[shares]]
        print(f"| {shares[0]:.0%} | {shares[1]:.0%} | {' | '.join(cells)} |")
    # PADS_ALONE is shown but is no target: it leaves few shorter answers to compare with.
    raw, controlled = rates[PADS_MORE]
    even = all(rate and rate.low <= 0.5 <= rate.high for rate in (*rates[UNPADDED], controlled))
    return 0 if even and raw.low > 0.5 else 1


if __name__ == "__main__":
    sys.exit(main())
