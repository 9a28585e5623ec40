"""Padding raises a length-biased judge's raw win rate, and not the length-controlled one.

A coin gives one response of each RewardBench pair to the arm and the other to the baseline, so neither is
better. The arm is then judged again with a sentence that says nothing added to every response.
"""

import argparse
import sys
from statistics import fmean

from benchmarks.judge_data import real_scorer, rewardbench, sample
from govern.scorers.base import Case
from govern.stats.preference import length_controlled
from govern.stats.rates import wilson

JUDGE = "nli-minilm"
# Biased on purpose: it prefers the response that it is less ready to call short.
WORDING = {"prompt": "This text is short.", "labels": ["contradiction", "entailment"]}
PADDING = " There is, of course, more that could be said about this."
LONGEST = 400  # Characters. Short responses keep the run short.


def short_pairs():
    return [
        item
        for item in rewardbench()
        if max(len(item.fields["chosen"]), len(item.fields["rejected"])) <= LONGEST
    ]


def win_rates(scorer, pairs, padding):
    cases = [Case(item, item.fields["chosen"] + padding, baseline=item.fields["rejected"]) for item in pairs]
    judged = [
        (case, scored.scores)
        for case, scored in zip(cases, scorer.score(cases), strict=True)
        if scored.scores["win_rate"] is not None
    ]
    wins = [scores["win_rate"] for _, scores in judged]
    gaps = [len(case.text) - len(case.baseline) for case, _ in judged]
    raw, controlled = wilson(sum(wins), len(wins), 0.95), length_controlled(wins, gaps, 0.95)
    longer = fmean(scores["longer_win_rate"] for _, scores in judged)
    cells = [f"{r.value:.2f} ({r.low:.2f} to {r.high:.2f})" if r else "undefined" for r in (raw, controlled)]
    print(f"| {'padded' if padding else 'as written'} | {len(wins)} | {longer:.2f} | {' | '.join(cells)} |")
    return raw, controlled


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200)
    pairs = sample(short_pairs(), parser.parse_args().pairs)
    scorer = real_scorer("pairwise", JUDGE, **WORDING)
    print("| arm | pairs | longer answer wins | raw win rate | length-controlled |")
    raw, controlled = win_rates(scorer, pairs, "")
    padded_raw, padded_controlled = win_rates(scorer, pairs, PADDING)
    fooled = raw.low <= 0.5 < padded_raw.low
    steady = all(rate and rate.low <= 0.5 <= rate.high for rate in (controlled, padded_controlled))
    print(f"Padding makes the arm look better: raw {fooled}, length-controlled {not steady}")
    return 0 if fooled and steady else 1


if __name__ == "__main__":
    sys.exit(main())
