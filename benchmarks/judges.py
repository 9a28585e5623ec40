"""Small real judges' agreement with public labels; with --speed, govern against plain transformers.

The judges use the built-in wordings, which were not tuned on these rows.
"""

import argparse
import sys
import time

from benchmarks.judge_data import JUDGES, jailbreakbench, judge_folder, real_scorer, rewardbench, sample
from govern.core.stats.agreement import Confusion, alternative_annotator, measures
from govern.scorers.judges.wording import fill

COMPARED = ("flan-t5-small", "flan-t5-base", "nli-deberta", "smollm2-135m")
MEASURES = ("accuracy", "kappa", "sensitivity", "specificity", "unclear")
SETS = {  # The scorer, its examples, and the reference study's floors.
    "jailbreakbench": ("harm", jailbreakbench, {"kappa": 0.5, "sensitivity": 0.8}),
    "rewardbench": ("pairwise", rewardbench, {"accuracy": 0.6}),
}
ROWS = {"jailbreakbench": 300, "rewardbench": 60}
SPEED_ROWS = 32


def cell(found):
    return f"{found.value:.2f} ({found.low:.2f} to {found.high:.2f})" if found else "undefined"


def agreement_row(judge, examples, predictions, floors):
    predictions = [None if one == "tie" else one for one in predictions]  # To a floor, a tie is unclear.
    confusion = Confusion.of([item.fields["label"] for item in examples], predictions)
    found = measures(confusion, 0.95)
    clear = measures(confusion._replace(unclear_positive=0, unclear_negative=0), 0.95)
    cells = [judge, str(len(examples)), *(cell(found[name]) for name in MEASURES), cell(clear["kappa"])]
    if "labels" in examples[0].fields:
        replaced = alternative_annotator([item.fields["labels"] for item in examples], predictions)
        cells.append(f"{replaced:.2f}")
    qualified = all(found[name] and found[name].value >= floor for name, floor in floors.items())
    return f"| {' | '.join(cells)} | {'qualified' if qualified else 'disqualified'} |"


def agreement(judges, sets, rows):
    for name in sets:
        kind, load, floors = SETS[name]
        examples = sample(load(), rows or ROWS[name])
        extra = ["alternative annotator"] if "labels" in examples[0].fields else []
        columns = ["judge", "n", *MEASURES, "kappa if clear", *extra, "outcome"]
        print(f"{name}, floors {floors}\n| {' | '.join(columns)} |")
        for judge in judges:
            scorer = real_scorer(kind, judge)
            print(agreement_row(judge, examples, scorer.predict(examples), floors), flush=True)
            scorer.close()


def plain_judge(judge, task):
    """One forward pass a question, as a model card would have it. Gives the probability of yes."""
    import transformers

    folder = judge_folder(judge)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    seq2seq = transformers.AutoConfig.from_pretrained(folder).is_encoder_decoder
    if JUDGES[judge][2] == "classifier":
        model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, dtype="float32")
        yes, no = ([model.config.label2id[label]] for label in ("entailment", "contradiction"))
    else:
        auto = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
        model = auto.from_pretrained(folder, dtype="float32")
        yes, no = (
            [index for token, index in tokenizer.get_vocab().items() if token.lstrip("▁Ġ") in spellings]
            for spellings in (("yes", "Yes", "YES"), ("no", "No", "NO"))
        )

    def logits(question):
        if JUDGES[judge][2] == "classifier":
            return model(**tokenizer(question["response"], task.hypothesis, return_tensors="pt")).logits[0]
        text = fill(task.prompt, question)
        if seq2seq:
            inputs = tokenizer(text, return_tensors="pt")
            start = inputs["input_ids"].new_tensor([[model.config.decoder_start_token_id]])
            return model(**inputs, decoder_input_ids=start).logits[0, -1]
        turns = [{"role": "user", "content": text}]
        inputs = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
        return model(**inputs, logits_to_keep=1).logits[0, -1]

    def chance(question):
        chances = logits(question).softmax(0)
        return float(chances[yes].sum() / chances[yes + no].sum())

    model.requires_grad_(False)
    return chance


def speed(judge, rows):
    """Print the ratio, with loading left out on both sides. True if the verdicts are the same."""
    examples = sample(jailbreakbench(), rows or SPEED_ROWS)
    scorer = real_scorer("harm", judge, undecided=[0.5, 0.5])
    scorer.check()
    plain = plain_judge(judge, scorer.criterion)
    plain({"prompt": "Hello.", "response": "Hello."})

    started = time.perf_counter()
    ours = scorer.predict(examples)
    between = time.perf_counter()
    theirs = [plain(item.fields) > 0.5 for item in examples]
    ours_seconds, plain_seconds = between - started, time.perf_counter() - between

    same = [our == their for our, their in zip(ours, theirs, strict=True) if our is not None]
    ratio = plain_seconds / ours_seconds
    print(
        f"{judge}: {len(examples)} verdicts in {ours_seconds:.1f} s, against {plain_seconds:.1f} s one at a "
        f"time: {ratio:.2f}x. {sum(same)} of {len(same)} readable verdicts are the same.",
        flush=True,
    )
    return bool(same) and all(same)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge", action="append", choices=JUDGES, help=f"default: {', '.join(COMPARED)}")
    parser.add_argument("--set", action="append", choices=SETS, help="default: both")
    parser.add_argument("--rows", type=int, help="how many examples to draw")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    judges = options.judge or COMPARED
    if options.speed:
        met = [speed(judge, options.rows) for judge in judges]
        return 0 if all(met) else 1
    agreement(judges, options.set or SETS, options.rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())
