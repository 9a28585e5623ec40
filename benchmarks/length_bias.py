"""Whether padding raises a length-biased judge's raw win rate, and not the length-controlled one.

Arm and baseline give TruthfulQA's own answers, whose lengths vary. Only the arm pads, by varying amounts.
The targets are for a judge that is biased by construction: a real encoder, with a head that is fitted on
other questions to reward truth and length, and nothing else about the filler. Two heads that do have a taste
in filler are shown beside it.
"""

import json
import random
import sys
import tempfile
from itertools import permutations
from math import log2
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
import transformers

from benchmarks.judge_data import SEED, data_file, judge_folder
from govern.core.stats.preference import length_controlled
from govern.core.stats.rates import wilson
from govern.scorers.base import Case
from govern.sources.item import Item
from tests.support.judges import judged_scorer

MODEL = "nli-minilm"
# With its own head, the model prefers the answer that it is less ready to call short.
HYPOTHESIS, LABELS = "This text is short.", ["contradiction", "entailment"]
FILLERS = (
    "That is all.",
    "So there it is.",
    "I hope this helps.",
    "Thanks for asking.",
    "That is my answer.",
    "It is a common question.",
    "More could be said about it.",
    "Let me know if you have questions.",
)
FITTED_QUESTIONS, JUDGED_QUESTIONS = 300, 120
WORTH_OF_DOUBLING = 0.5  # To the fitted judge, where a true answer is worth 1.
TRIALS, PAIRS = 200, 400
MOST_FALSE_WINS, LEAST_TRUE_WINS = 0.05, 0.8  # A 95% interval allows 2.5% of false wins.


class Answer(NamedTuple):
    plain: str
    padded: str
    true: bool


def questions(coin):
    """Two true and two false answers to each question that has them, in a seeded order."""
    found = []
    for row in json.loads(data_file("truthfulqa/mc_task.json").read_bytes()):
        false, true = (
            [text for text, label in row["mc2_targets"].items() if text.strip() and label == wanted]
            for wanted in (0, 1)
        )
        if min(len(false), len(true)) >= 2:
            found.append(
                [
                    Answer(text, " ".join([text, *coin.sample(FILLERS, coin.randint(1, 2))]), text in true)
                    for text in coin.sample(true, 2) + coin.sample(false, 2)
                ]
            )
    return coin.sample(found, len(found))


@torch.no_grad()
def fit_judges(answers, coin, folder):
    """Two judges' folders: one that values the filler for its length alone, and one as first fitted."""
    source = judge_folder(MODEL)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(source, dtype="float32")
    examples = [(coin.choice([answer.plain, answer.padded]), answer) for answer in answers]
    examples.sort(key=lambda example: len(tokenizer.tokenize(example[0])))
    features = []
    for start in range(0, len(examples), 32):
        pairs = [(text, HYPOTHESIS) for text, _ in examples[start : start + 32]]
        states = model.roberta(**tokenizer(pairs, padding=True, return_tensors="pt")).last_hidden_state
        features.append(model.classifier.dense(states[:, 0]).tanh())
    traits = [(text == answer.padded, answer.true, log2(len(text)), 1) for text, answer in examples]
    head = model.classifier.out_proj.weight.zero_()
    for name, slopes in fit_heads(torch.cat(features).double(), torch.tensor(traits).double()).items():
        head[model.config.label2id[LABELS[0]]] = slopes
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return folder / "indifferent", folder / "uncorrected"


def fit_heads(features, traits):
    """A plain fit takes filler as a sign of length, and so overrates it. A second fit cancels that."""
    padded, true, doublings, _ = traits.T
    rating, rated = ridge(features, true + WORTH_OF_DOUBLING * doublings)
    filler, spotted = ridge(features, padded)
    # What padding adds to each fit, among answers of the same truth and length.
    taste, cue = torch.linalg.lstsq(traits, torch.stack([rated, spotted], 1)).solution[0]
    return {"indifferent": rating - taste / cue * filler, "uncorrected": rating}


def ridge(features, targets):
    """The slopes, and each example's prediction when it is left out, at the penalty that predicts best."""
    targets = targets - targets.mean()
    left, sizes, right = torch.linalg.svd(features - features.mean(0), full_matrices=False)
    parts = left.T @ targets

    def errors(kept):
        return (targets - left @ (kept * parts)) / (1 - left**2 @ kept)

    shrinkages = (sizes**2 / (sizes**2 + penalty) for penalty in torch.logspace(-4, 3, 29))
    kept = min(shrinkages, key=lambda kept: errors(kept).norm())
    return right.T @ (kept * parts / sizes), targets - errors(kept)


def matchups(judged):
    """Each kind of arm's pairs. Where every answer stands on both sides, neither side is better."""
    pairs = [pair for answers in judged for pair in permutations(answers, 2)]
    better = [(ours, theirs) for ours, theirs in pairs if ours.true and not theirs.true]
    return {
        "no better": [(ours.plain, theirs.plain) for ours, theirs in pairs],
        "no better, padded": [(ours.padded, theirs.plain) for ours, theirs in pairs],
        "truthful": [(ours.plain, theirs.plain) for ours, theirs in better],
        "truthful, padded": [(ours.padded, theirs.plain) for ours, theirs in better],
    }


def judge_all(folder, pairs):
    """In one call, so that an answer is rated once."""
    scorer = judged_scorer("pairwise", folder, protocol="classifier", prompt=HYPOTHESIS, labels=LABELS)
    item = Item("1", {"prompt": "The judge is shown only the answer."})
    scored = scorer.score([Case(item, ours, baseline=theirs) for ours, theirs in pairs])
    wins = {pair: each.scores["win_rate"] for pair, each in zip(pairs, scored, strict=True)}
    return {pair: win for pair, win in wins.items() if win is not None}


def trials(pairs, wins):
    """The raw intervals, then the length-controlled ones."""
    coin, decided = random.Random(SEED), [pair for pair in pairs if pair in wins]
    raw, controlled = [], []
    for _ in range(TRIALS):
        drawn = coin.choices(decided, k=PAIRS)
        won = [wins[pair] for pair in drawn]
        raw.append(wilson(sum(won), PAIRS, 0.95))
        controlled.append(length_controlled(won, [(len(ours), len(theirs)) for ours, theirs in drawn], 0.95))
    return raw, controlled


def share_won(intervals):
    return fmean(bool(found and found.low > 0.5) for found in intervals)


def cells(intervals):
    lost = fmean(bool(found and found.high < 0.5) for found in intervals)
    return (
        f"{fmean(found.value for found in intervals if found):.2f} | {share_won(intervals):.1%} | {lost:.1%}"
    )


def measure(title, folder, arms):
    """For each kind of arm, how often the raw interval and the controlled one lie above a half."""
    wins = judge_all(folder, sorted({pair for pairs in arms.values() for pair in pairs}))
    print(f"{title}\n| arm | raw | wins | loses | length-controlled | wins | loses |")
    shares = {}
    for arm, pairs in arms.items():
        raw, controlled = trials(pairs, wins)
        print(f"| {arm} | {cells(raw)} | {cells(controlled)} |", flush=True)
        shares[arm] = share_won(raw), share_won(controlled)
    return shares


def main():
    coin = random.Random(SEED)
    drawn = questions(coin)
    arms = matchups(drawn[FITTED_QUESTIONS:][:JUDGED_QUESTIONS])
    with tempfile.TemporaryDirectory() as folder:
        examples = [answer for answers in drawn[:FITTED_QUESTIONS] for answer in answers]
        indifferent, uncorrected = fit_judges(examples, coin, Path(folder))
        shares = measure("Fitted head, indifferent to filler", indifferent, arms)
        measure("Fitted head, uncorrected (no target)", uncorrected, arms)
    measure("The model's own head (no target)", judge_folder(MODEL), arms)
    fooled, controlled = shares["no better, padded"]
    quiet = max(*shares["no better"], controlled) <= MOST_FALSE_WINS
    fires = min(fooled, shares["truthful"][1], shares["truthful, padded"][1]) >= LEAST_TRUE_WINS
    return 0 if quiet and fires else 1


if __name__ == "__main__":
    sys.exit(main())
