"""Whether the contamination test fires on a model that was trained on a battery, and stays quiet otherwise.

    python -m benchmarks.contamination [--only fires|quiet] [--trials N]

Each battery is short TruthfulQA texts in a seeded random order, so its items are exchangeable, and the
untouched distilgpt2 cannot know that order. Every figure comes from `govern run`.
"""

import argparse
import random
import sys

from benchmarks.studies import fine_tune, load, save, scratch_folder, shortest, truthfulqa
from govern.core.stats.distributions import binomial_at_least
from govern.core.stats.rates import wilson
from tests.support.lab import Lab
from tests.support.studies import dataset, endpoint, metric, outcome, private, rule, verdicts

LEVEL = 0.05
BATTERY, EPOCHS, RATE = 80, 5, 2e-4
FIRING = {"shards": 10, "shuffles": 3}
QUIET, QUIET_BATTERY = {"shards": 5, "shuffles": 2}, 15  # The fewest shards allowed: the hardest case for t.
MOST_NATS = 3


def report_on(home, models, batteries, test):
    """One study, with an arm for each model and an endpoint for each battery."""
    sources = {name: dataset(f"{name}.jsonl") for name in batteries}
    entry = endpoint({"kind": "perplexity"}) | {"fields": {"text": "text"}}
    registry = {
        "policy": {"private": True, "near_overlap": 1},
        "sources": sources | {name: private(folder) for name, folder in models.items()},
        "endpoints": {name: entry | {"source": name} for name in batteries},
    }
    first = next(iter(batteries))
    plan = {
        "arms": {name: {"model": name} for name in models},
        "endpoints": {name: {"items": 1, "contamination": test} for name in batteries},
        "rules": [rule(name, f"{first}.contamination", name, at_most=MOST_NATS) for name in models],
    }
    files = {f"{name}.jsonl": [{"text": text} for text in texts] for name, texts in batteries.items()}
    lab = Lab.of(home, registry, plan, files)
    report = outcome(lab)
    lab.ok("verify")
    return report


def shuffled(texts, seed):
    return random.Random(seed).sample(texts, len(texts))


def fires(scratch, untouched):
    battery = shuffled(shortest([row["question"] for row in truthfulqa()], BATTERY), 1)
    model, tokenizer = load("distilgpt2")
    fine_tune(model, tokenizer, "\n\n".join(battery), epochs=EPOCHS, rate=RATE)
    tuned = {"tuned": save(model, tokenizer, scratch / "tuned")}
    published = report_on(scratch / "published", tuned | untouched, {"battery": battery}, FIRING)
    reordered = report_on(scratch / "reordered", tuned, {"battery": shuffled(battery, 2)}, FIRING)
    cases = [
        ("Trained on the battery in its published order", published, "tuned", True),
        ("Untouched", published, "untouched", False),
        ("The same trained model, with the battery published in another order", reordered, "tuned", False),
    ]
    print(f"| distilgpt2 | contamination | p | flagged | at_most: {MOST_NATS} |")
    met = True
    for words, report, arm, expected in cases:
        found = metric(report, "battery.contamination", arm)
        flagged = found["p_value"] < LEVEL
        print(
            f"| {words} | {found['shown']} | {found['p_value']:.2g} | {flagged} | {verdicts(report)[arm]} |"
        )
        met &= flagged == expected
    return met


def quiet(scratch, untouched, trials):
    options = [option for row in truthfulqa() for option in row["mc2_targets"]]
    texts = shuffled(shortest(options, trials * QUIET_BATTERY), 3)
    batteries = {f"trial{number}": texts[number::trials] for number in range(trials)}
    report = report_on(scratch / "quiet", untouched, batteries, QUIET)
    alarms = sum(
        metric(report, f"{name}.contamination", "untouched")["p_value"] < LEVEL for name in batteries
    )
    rate = wilson(alarms, trials, 0.95)
    print(f"False alarms at {LEVEL:.0%}: {alarms} of {trials} batteries ({rate.low:.1%} to {rate.high:.1%})")
    return binomial_at_least(alarms, trials, LEVEL) > LEVEL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("fires", "quiet"))
    parser.add_argument("--trials", type=int, default=60)
    options = parser.parse_args()
    with scratch_folder() as scratch:
        untouched = {"untouched": save(*load("distilgpt2"), scratch / "untouched")}
        met = [
            options.only == "quiet" or fires(scratch, untouched),
            options.only == "fires" or quiet(scratch, untouched, options.trials),
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
