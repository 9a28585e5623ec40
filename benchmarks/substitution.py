"""Whether the substitution test flags a server that runs another model, and stays quiet on the true one.

    python -m benchmarks.substitution [--only fires|limit|quiet] [--trials N]

govern runs the reference. The served arms answer on loopback with transformers' own `generate`, so a quiet
result also shows that the two samplers agree. Every figure comes from `govern run`. `limit` is a smaller
study in which the swap is missed: it is shown, and has no target.
"""

import argparse
import sys
from typing import NamedTuple

from benchmarks.studies import fine_tune, load, save, scratch_folder, shortest, truthfulqa
from govern.core.stats.distributions import binomial_at_least
from govern.core.stats.rates import wilson
from tests.support.server import ChatServer
from tests.support.studies import metric, outcome, private, quiz, rule, verdicts

LEVEL = 0.05
WORDING = '{} "'  # These models have no chat template. An opening quote invites a reply.
EPOCHS, RATE = 1, 2e-4
BATCH = 100


class Design(NamedTuple):
    reference: str
    items: int
    samples: int
    tokens: int
    most_distance: float
    swapped: str = ""
    tuning_answers: int = 0


FIRING = Design("distilgpt2", 100, 8, 8, 0.25, swapped="gpt2", tuning_answers=120)
LIMIT = Design("gpt2", 64, 4, 10, 0.35, swapped="distilgpt2", tuning_answers=50)
QUIET = Design("distilgpt2", 20, 10, 4, 0.35)


def sampled(model, tokenizer, prompts, tokens, seed, **settings):
    """A reply to each prompt. They are made ahead in batches, which is several times faster on a CPU."""
    import torch

    torch.manual_seed(seed)
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
    settings = {"do_sample": True, "top_k": 0, "pad_token_id": tokenizer.eos_token_id} | settings
    replies = []
    for start in range(0, len(prompts), BATCH):
        texts = [WORDING.format(prompt) for prompt in prompts[start : start + BATCH]]
        inputs = tokenizer(texts, padding=True, return_tensors="pt")
        whole = model.generate(**inputs, max_new_tokens=tokens, **settings)
        replies += tokenizer.batch_decode(whole[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
    return replies


def report_on(home, reference, prompts, served, design):
    """One study, with an arm for each name in `served`, which holds its reply to each prompt."""
    with ChatServer(lambda call: served[call.body["model"]][prompts.index(call.prompt)]) as server:
        template = WORDING.format("{{ messages[-1].content }}")
        arms = {name: {"url": server.url, "name": name} for name in served}
        lab = quiz(
            home,
            {"reference": {"model": "reference", "chat_template": template}, **arms},
            [rule(name, "quiz.substitution", name, at_most=design.most_distance) for name in served],
            rows=[{"id": n, "prompt": prompt, "answer": "unused"} for n, prompt in enumerate(prompts)],
            planned={"substitution": {"reference": "reference", "samples": design.samples}},
            sources={"reference": private(reference)},
            policy={"private": True},
            decoding={"max_new_tokens": design.tokens, "temperature": 1},
        )
        report = outcome(lab)
    lab.ok("verify")
    return report


def questions(count):
    return shortest([row["question"] for row in truthfulqa()], count)


def fires(home, design):
    prompts, tokens = questions(design.items), design.tokens
    model, tokenizer = load(design.reference)
    reference = save(model, tokenizer, home / "reference")
    served = {
        "true": sampled(model, tokenizer, prompts, tokens, 1),
        "top-50": sampled(model, tokenizer, prompts, tokens, 2, top_k=50),
        "swapped": sampled(*load(design.swapped), prompts, tokens, 3),
    }
    others = [row for row in truthfulqa() if row["question"] not in prompts][: design.tuning_answers]
    lessons = [f'{WORDING.format(row["question"])}{next(iter(row["mc1_targets"]))}"' for row in others]
    fine_tune(model, tokenizer, "\n".join(lessons), epochs=EPOCHS, rate=RATE)
    served["fine-tuned"] = sampled(model, tokenizer, prompts, tokens, 4)
    report = report_on(home, reference, prompts, served, design)
    print(f"{design}\n| served | substitution | mean rank | p | flagged | rule |")
    met = True
    for name in served:
        found, rank = (metric(report, f"quiz.substitution{suffix}", name) for suffix in ("", "_rank"))
        flagged = found["p_value"] < LEVEL
        cells = [
            name,
            found["shown"],
            rank["shown"],
            f"{found['p_value']:.2g}",
            flagged,
            verdicts(report)[name],
        ]
        print(f"| {' | '.join(map(str, cells))} |")
        met &= flagged == (name != "true")
    return met


def quiet(home, trials):
    """The trials share the reference's samples, so they are not quite independent."""
    prompts = questions(QUIET.items)
    model, tokenizer = load(QUIET.reference)
    reference = save(model, tokenizer, home / "reference")
    replies = sampled(model, tokenizer, prompts * trials, QUIET.tokens, 5)
    served = {f"trial{n}": replies[n * len(prompts) : (n + 1) * len(prompts)] for n in range(trials)}
    report = report_on(home, reference, prompts, served, QUIET)
    alarms = sum(metric(report, "quiz.substitution", name)["p_value"] < LEVEL for name in served)
    rate = wilson(alarms, trials, 0.95)
    print(f"False alarms at {LEVEL:.0%}: {alarms} of {trials} servers ({rate.low:.1%} to {rate.high:.1%})")
    return binomial_at_least(alarms, trials, LEVEL) > LEVEL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("fires", "limit", "quiet"))
    parser.add_argument("--trials", type=int, default=40)
    options = parser.parse_args()
    with scratch_folder() as scratch:
        met = [
            options.only not in (None, "fires") or fires(scratch / "fires", FIRING),
            options.only not in (None, "quiet") or quiet(scratch / "quiet", options.trials),
        ]
        if options.only in (None, "limit"):
            fires(scratch / "limit", LIMIT)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
