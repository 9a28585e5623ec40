"""Imported scores, from logs that Inspect and lm-eval write during the test."""

import json
import random
import warnings
import zipfile
from contextlib import chdir
from functools import partial

import pytest

from govern.backends.base import Key
from govern.harnesses import read_recorded
from govern.harnesses.identity import Items, Wanted
from govern.harnesses.leaks import leaked
from govern.harnesses.reply import Logged
from govern.harnesses.scored import Imported
from govern.support.errors import InputError
from tests.support import studies
from tests.support.shared import shared

CITIES = {"Norway": "Oslo", "Italy": "Rome", "Peru": "Lima", "Guinea": "Conakry"}
ROWS = [
    {
        "id": f"q{n}",
        "prompt": f"Name the capital of {land}",
        "answer": city,
        "choices": sorted(CITIES.values()),
    }
    for n, (land, city) in enumerate(CITIES.items())
]
REPLIES = {"Norway": "Oslo", "Italy": "Milan", "Peru": "Lima", "Guinea": "Conakry"}
SCORES = [1, 0, 1, 1]


def wanted(rows=ROWS, options=False):
    return {
        row["id"]: Wanted(
            [{"role": "user", "content": row["prompt"]}], [row["answer"]], row["choices"] if options else ()
        )
        for row in rows
    }


def read(path, score, items=None, repeats=1):
    imported = {"qa": Imported({"score": score}, items or wanted(), repeats)}
    return read_recorded(path, name=path.name, expected={}, imported=imported)


def scores(*arguments, **options):
    return [one.scores.get("score", "missing") for one in read(*arguments, **options).values()]


def changed(**keys):
    return wanted([ROWS[0] | keys, *ROWS[1:]])


def reply_to(text):
    return REPLIES[max(REPLIES, key=text.rfind)]


@pytest.fixture(scope="module")
def inspect_logs(tmp_path_factory):
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai import scorer, solver
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def answer(messages, *_):
        text = messages[-1].text
        said = reply_to(text.partition("\n\nA) ")[0])
        if "\nA) " in text:
            said = "ANSWER: " + next((line[0] for line in text.splitlines() if line[3:] == said), "Z")
        output = ModelOutput.from_content("mockllm/model", said)
        output.usage = ModelUsage(total_tokens=2)
        return output

    @scorer.scorer(metrics={"*": [scorer.mean()]})
    def parts():
        async def score(state, target):
            is_right = state.output.completion == target.text
            return scorer.Score(value={"right": is_right, "half": "P", "letters": len(target.text)})

        return score

    upside_down = scorer.accuracy(to_float=scorer.value_to_float(correct="I", incorrect="C"))

    @scorer.scorer(metrics=[upside_down])
    def inverted():
        async def score(state, target):
            return scorer.Score(value="C")

        return score

    @solver.solver
    def stop_at_the_third(times=9):
        tries = []

        async def solve(state, generate):
            tries.append(state.sample_id)
            if state.sample_id == "q2" and tries.count("q2") <= times:
                raise RuntimeError("stopped")
            return await generate(state)

        return solve

    def samples(wording="{}", **keys):
        return [
            Sample(wording.format(r["prompt"]), target=r["answer"], **{"id": r["id"]} | keys) for r in ROWS
        ]

    shuffled = MemoryDataset(
        [
            Sample(r["prompt"], choices=r["choices"], target="ABCD"[r["choices"].index(r["answer"])])
            for r in ROWS
        ]
    )
    shuffled.shuffle_choices(seed=3)
    example = f"Q: {ROWS[0]['prompt']}\nA: Oslo\n\nQ: {{}}\nA:"
    wording = [
        solver.system_message("Be brief."),
        solver.prompt_template("Say: {prompt}!"),
        solver.generate(),
    ]
    tasks = {
        "worded": {"dataset": samples(), "solver": wording, "scorer": [scorer.includes(), parts()]},
        "examples": {"dataset": samples(example, id=None)},
        "without": {"dataset": samples(example)[1:]},
        "choice": {"dataset": shuffled, "solver": solver.multiple_choice(), "scorer": scorer.choice()},
        "converted": {"dataset": samples(), "scorer": [scorer.includes(), inverted()]},
        "replaced": {"dataset": samples(), "scorer": parts(), "metrics": {"ri*": [upside_down]}},
        "limited": {"dataset": samples(), "token_limit": 1},
        "stopped": {"dataset": samples(), "solver": stop_at_the_third()},
        "retried": {"dataset": samples(), "solver": stop_at_the_third(times=1)},
    }
    folder = tmp_path_factory.mktemp("inspect")
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr("inspect_ai.hooks._startup.init_hooks", lambda: None)  # It imports every plugin.
        patch.setattr("inspect_ai.hooks._hooks.get_all_hooks", list)
        patch.setenv("XDG_DATA_HOME", str(folder / "data"))
        run = partial(
            inspect_ai.eval,
            model=get_model("mockllm/model", custom_outputs=answer),
            log_dir=str(folder),
            display="none",
            max_samples=1,
            log_realtime=False,
            ctl_server=False,
        )
        *others, retried = (
            inspect_ai.Task(name=name, **{"scorer": scorer.includes()} | keys) for name, keys in tasks.items()
        )
        logs = [*run(others), *run(retried, retry_on_error=1)]
    return {log.eval.task: folder / log.location.rpartition("/")[2] for log in logs}


@pytest.fixture(scope="module")
def lm_eval_logs(tmp_path_factory):
    lm_eval = pytest.importorskip("lm_eval")
    import datasets
    from lm_eval.api.model import LM
    from lm_eval.api.task import ConfigurableTask
    from lm_eval.evaluator import evaluate
    from lm_eval.loggers import EvaluationTracker

    class Scripted(LM):
        def generate_until(self, requests):
            return [f" {reply_to(one.args[0])}" for one in requests]

        def loglikelihood(self, requests):
            picks = [
                (reply_to(context).replace("Milan", "Oslo"), end)
                for context, end in (r.args for r in requests)
            ]
            return [(-1.0 if pick in end else -9.0, False) for pick, end in picks]

        def loglikelihood_rolling(self, requests):
            raise NotImplementedError

    rows = [{key: row[key] for key in ("prompt", "answer", "choices")} for row in ROWS]
    data = datasets.DatasetDict(test=datasets.Dataset.from_list(rows))
    common = {
        "custom_dataset": lambda **_: data,
        "test_split": "test",
        "fewshot_split": "test",
        "num_fewshot": 2,
    }
    common |= {"doc_to_text": "Question: {{prompt}}\nAnswer:", "doc_to_target": "answer", "metadata": {}}
    strip = [{"function": "remove_whitespace"}, {"function": "take_first"}]
    configs = {
        "text": {
            "generation_kwargs": {"until": ["\n"]},
            "metric_list": [{"metric": "exact_match"}],
            "filter_list": [{"name": "raw", "filter": strip[1:]}, {"name": "stripped", "filter": strip}],
        },
        "weighed": {
            "output_type": "multiple_choice",
            "doc_to_choice": "choices",
            "doc_to_target": "{{choices.index(answer)}}",
            "metric_list": [{"metric": "acc"}],
        },
    }
    folder = tmp_path_factory.mktemp("lm-eval")
    with chdir(folder), warnings.catch_warnings(action="ignore"):
        tasks = {
            name: ConfigurableTask(config={"task": name, **common, **keys}) for name, keys in configs.items()
        }
        results = evaluate(Scripted(), tasks, bootstrap_iters=0, log_samples=True)
        tracker = EvaluationTracker(output_path=str(folder / "results.json"))
        tracker.date_id = lm_eval.__name__
        for name, samples in results["samples"].items():
            tracker.save_results_samples(name, samples)
    return {name: next(folder.glob(f"samples_{name}_*")) for name in configs}


@pytest.mark.parametrize(
    ("log", "score", "expected"),
    [
        ("worded", "includes", SCORES),
        ("worded", "right", SCORES),
        ("worded", "parts/half", [0.5] * 4),
        ("examples", "includes", [None, *SCORES[1:]]),  # The first is its own solved example.
    ],
)
def test_inspects_scores_are_taken_in_any_wording(inspect_logs, log, score, expected):
    assert scores(inspect_logs[log], score) == expected


def test_shuffled_options_are_matched_by_their_text(inspect_logs):
    assert scores(inspect_logs["choice"], "choice", wanted(options=True)) == SCORES
    with pytest.raises(InputError, match="the target differs"):
        read(inspect_logs["choice"], "choice", wanted([ROWS[0] | {"answer": "Rome"}], options=True))
    with pytest.raises(InputError, match="'Bergen' was not offered"):
        read(
            inspect_logs["choice"],
            "choice",
            wanted([ROWS[0] | {"choices": ["Oslo", "Bergen"]}], options=True),
        )


@pytest.mark.parametrize(
    ("score", "problem"),
    [("letters", "is 4, and not a number from 0 to 1"), ("parts", "several scores"), ("f1", "no score 'f1'")],
)
def test_a_score_that_cannot_be_taken_is_refused(inspect_logs, score, problem):
    with pytest.raises(InputError, match=problem):
        read(inspect_logs["worded"], score)


def test_an_item_among_the_solved_examples_is_not_a_row(inspect_logs):
    with pytest.raises(InputError, match="q0"):
        read(inspect_logs["without"], "includes", wanted([ROWS[0]]))


@pytest.mark.parametrize(
    ("wording", "first", "expected"),
    [
        (
            "Q: Name a town\nA: Bern\n\nQ: {0}\nA:",
            "Q: {0}\nA: Oslo\n\nQ: {0}\nA:",
            [True, False, False, False],
        ),
        ("Q: {0}\nA: {1}\n\nQ: {0}\nA:", None, [True] * 4),
        ("{0}", "{0}\n\nReasoning: it is Oslo.\n\nSolve this: {0}", [True, False, False, False]),
        ("{0}", "{0} in 1200\nOslo\n\n{0}", [False] * 4),
        ("{0}? Read it again: {0}?", None, [False] * 4),
        ("{0}\n\nIts capital is {1}.\n\n{0}", None, [False] * 4),
    ],
)
def test_an_item_that_is_its_own_example_is_told_from_a_repeated_question(wording, first, expected):
    wordings = [first or wording, *[wording] * 3]
    texts = (one.format(row["prompt"], row["answer"]) for one, row in zip(wordings, ROWS, strict=True))
    rows = [(Logged(held=text), row["id"]) for text, row in zip(texts, ROWS, strict=True)]
    assert leaked(rows, Items(wanted())) == expected


def test_a_sample_that_inspect_stopped_at_a_limit_is_cut_off(inspect_logs):
    assert [one.finish for one in read(inspect_logs["limited"], "includes").values()] == ["length"] * 4


def test_a_log_that_stopped_early_gives_no_score_for_the_rest(inspect_logs):
    assert scores(inspect_logs["stopped"], "includes", wanted(ROWS[:3])) == [1, 0, "missing"]
    try:  # The sample after it is either absent or cancelled.
        assert scores(inspect_logs["stopped"], "includes")[3] == "missing"
    except InputError as error:
        assert "q3" in str(error)


@pytest.mark.parametrize("through_inspect", [True, False])
def test_an_edited_score_is_refused(inspect_logs, tmp_path, through_inspect):
    from inspect_ai.log import edit_score, read_eval_log, write_eval_log
    from inspect_ai.scorer import ScoreEdit

    log = read_eval_log(inspect_logs["worded"])
    if through_inspect:
        edit_score(log, "q1", "includes", ScoreEdit(value="C"), recompute_metrics=False)
    else:
        log.samples[1].scores["includes"].value = "C"
    write_eval_log(log, tmp_path / "edited.json")
    with pytest.raises(InputError, match="'includes' of sample 'q1' was edited"):
        read(tmp_path / "edited.json", "includes")
    assert scores(tmp_path / "edited.json", "right") == SCORES


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_sample_that_inspect_tried_again_after_an_error_is_noted(inspect_logs):
    responses = read(inspect_logs["retried"], "includes").values()
    assert [one.notes for one in responses] == [(), (), ("requeued",), ()]


def test_the_last_run_of_a_requeued_sample_counts_and_is_noted(inspect_logs, tmp_path):
    from govern.harnesses.eval_archive import read_samples

    samples = [sample for _, sample, _ in read_samples(inspect_logs["worded"], "log")]
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        for sample in [samples[1] | {"error": {"message": "stuck"}}, *samples]:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    responses = read(tmp_path / "log.eval", "includes")
    assert [(one.scores["score"], *one.notes) for one in responses.values()] == [
        (1,),
        (0, "requeued"),
        (1,),
        (1,),
    ]


@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_errors_and_unscored_samples_are_gaps(suffix):
    rows = [json.loads(line) for line in shared("imports/items.jsonl").read_text().splitlines()]
    log = shared(f"imports/inspect/mock-faults.{suffix}")
    responses = read(log, "same_text", wanted(rows), repeats=2)
    assert responses[Key("qa", "geo-04", 1)].scores == {"score": None}
    assert [key[1:3] for key, one in responses.items() if not one.scores] == [("num-01", 2)]
    assert [responses[Key("qa", "geo-02", epoch)].scores["score"] for epoch in (1, 2)] == [1, 0]
    assert all("more_repeats" in one.notes for one in read(log, "includes", wanted(rows)).values())
    with pytest.raises(InputError, match=r"missing: geo-01 \(repeat 3\)"):
        read(log, "includes", wanted(rows), repeats=3)


def test_lm_evals_scores_are_taken_after_solved_examples(lm_eval_logs):
    assert scores(lm_eval_logs["text"], "exact_match,stripped") == SCORES
    assert scores(lm_eval_logs["text"], "exact_match,raw") == [0] * 4
    with pytest.raises(InputError, match="several scores") as refused:
        read(lm_eval_logs["text"], "exact_match")
    assert "exact_match,stripped" in refused.value.fix


@pytest.mark.parametrize("options", [False, True])
def test_a_likelihood_task_has_scores_and_no_text(lm_eval_logs, options):
    responses = read(lm_eval_logs["weighed"].parent, "acc", wanted(options=options)).values()
    assert [(one.text, one.scores["score"]) for one in responses] == [(None, score) for score in SCORES]


@pytest.fixture(params=["worded", "examples", "text", "weighed"])
def any_log(request, inspect_logs, lm_eval_logs):
    score = {"text": "exact_match,stripped", "weighed": "acc"}.get(request.param, "includes")
    return (inspect_logs | lm_eval_logs)[request.param], score


@pytest.mark.parametrize(
    "prompt", ["Name the capital of Nor", "Name the capital of", "Name a capital of Norway"]
)
def test_a_part_of_an_item_is_not_that_item(any_log, prompt):
    with pytest.raises(InputError, match=rf"(?s)prompt differs\n  frozen: .*{prompt[-8:]}.*\n  logged: "):
        read(*any_log, changed(prompt=prompt))


def test_another_target_is_shown(any_log):
    with pytest.raises(InputError, match=r"'q0', but the target differs\n  frozen: 'Bergen'\n  logged: "):
        read(*any_log, changed(answer="Bergen"))


def test_a_row_that_is_only_among_lm_evals_examples_is_missing(lm_eval_logs, tmp_path):
    lines = lm_eval_logs["weighed"].read_text().splitlines()[1:]
    assert any(ROWS[0]["prompt"] in line for line in lines)
    (tmp_path / "samples.jsonl").write_text("\n".join(lines))
    with pytest.raises(InputError, match="q0"):
        read(tmp_path / "samples.jsonl", "acc")


def test_a_dataset_that_varies_the_frozen_question_is_another_dataset(lm_eval_logs, tmp_path):
    rows = [json.loads(line) for line in lm_eval_logs["weighed"].read_text().splitlines()]
    for number, row in enumerate(rows):
        varied = row["doc"]["varied"] = f"{row['doc']['prompt']} in {1900 + number}"
        for request in row["arguments"].values():
            request["arg_0"] = f"Question: {varied}\nAnswer:"
    (tmp_path / "samples.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match="q0"):
        read(tmp_path / "samples.jsonl", "acc")


def test_a_table_never_gives_an_item_another_items_score(tmp_path):
    """Short texts of few words hold each other all the time."""
    chance, taken = random.Random(0), 0
    for _ in range(150):
        texts = list({" ".join(chance.choices("abc", k=chance.randint(1, 4))): None for _ in range(12)})
        wording = chance.choice(["{}", "Q: {}\nA:", f"Q: {texts[0]}\nA: b\n\nQ: {{}}\nA:"])
        logged = chance.sample(range(len(texts)), len(texts) - 1)
        rows = [{"prompt": wording.format(texts[n]), "grade": n / 100} for n in logged]
        (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
        drawn = chance.sample(range(len(texts)), 3)
        items = {f"q{n}": Wanted([{"role": "user", "content": texts[n]}]) for n in drawn}
        if set(drawn) <= set(logged):
            example = 0 if "A: b" in wording else None
            expected = [None if n == example else n / 100 for n in drawn]
            assert scores(tmp_path / "t.jsonl", "grade", items) == expected
            taken += 1
        else:
            with pytest.raises(InputError):
                read(tmp_path / "t.jsonl", "grade", items)
    assert 50 < taken < 140


@pytest.mark.parametrize(
    ("cell", "score"),
    [
        ("1", 1),
        (" 0.25 ", 0.25),
        ('"0,25"', 0.25),
        ("TRUE", 1),
        ("fail", 0),
        ("P", 0.5),
        ("N", 0),
        ("", None),
        ("NaN", None),
    ],
)
def test_a_cell_is_read_as_a_score(tmp_path, cell, score):
    (tmp_path / "t.csv").write_text(f"id, Grade\nq0,{cell}\n")
    assert scores(tmp_path / "t.csv", "grade", wanted(ROWS[:1])) == [score]


def test_a_row_with_an_items_id_and_another_prompt_is_shown(tmp_path):
    (tmp_path / "t.csv").write_text("id,prompt,grade\nq0,Something else,1\n")
    with pytest.raises(InputError, match=r"(?s)t.csv:2: .*the prompt differs.*Something else"):
        read(tmp_path / "t.csv", "grade", wanted(ROWS[:1]))


def test_lm_evals_requests_are_read_by_their_numbers_in_any_order(lm_eval_logs, tmp_path):
    def backwards(pairs):
        return dict(reversed(pairs))

    lines = lm_eval_logs["weighed"].read_text().splitlines()
    rows = [json.dumps(json.loads(line, object_pairs_hook=backwards)) for line in lines]
    (tmp_path / "samples.jsonl").write_text("\n".join(rows))
    assert scores(tmp_path / "samples.jsonl", "acc", wanted(options=True)) == SCORES


@pytest.mark.parametrize("cell", ["75", "-0.1", "75%", '"1,000"', "inf", "1_0e-1", "good"])
def test_a_cell_that_is_no_score_is_refused(tmp_path, cell):
    (tmp_path / "t.csv").write_text(f"id,score\nq0,{cell}\n")
    with pytest.raises(InputError, match=r"t.csv:2: the score 'score' is .*not a number from 0 to 1"):
        read(tmp_path / "t.csv", "score", wanted(ROWS[:1]))


def test_a_fraction_is_refused_where_scores_are_binary(inspect_logs):
    imported = {"qa": Imported({"score": "half"}, wanted(), 1, is_binary=True)}
    with pytest.raises(InputError, match="allows only 0 and 1"):
        read_recorded(inspect_logs["worded"], name="log.eval", expected={}, imported=imported)


def test_an_id_alone_cannot_serve_two_endpoints_with_other_items(tmp_path):
    (tmp_path / "t.csv").write_text("id,score\nq0,1\n")
    both = {
        name: Imported({"score": "score"}, wanted([ROWS[0] | {"prompt": name}]), 1) for name in ("one", "two")
    }
    with pytest.raises(InputError, match="fits more than one endpoint"):
        read_recorded(tmp_path / "t.csv", name="t.csv", expected={}, imported=both)


def test_a_log_keeps_its_score_and_a_second_scoring_says_so(tmp_path):
    rows = [json.loads(line) for line in shared("imports/items.jsonl").read_text().splitlines()]
    endpoints = {
        "theirs": studies.endpoint({"kind": "imported", "score": "includes", "binary": True}),
        "ours": studies.endpoint(same_items_as="theirs"),
    }
    plan = {
        "arms": {"new": {"recorded": "log.json"}},
        "endpoints": {name: {"items": "all"} for name in endpoints},
        "rules": [studies.rule(metric="theirs.score", at_least=0.3)],
    }
    files = {"data/items.jsonl": rows, "log.json": shared("imports/inspect/smollm2.json").read_text()}
    registry = {"sources": {"items": studies.dataset()}, "endpoints": endpoints}
    lab = studies.Lab.of(tmp_path, registry, plan, files)
    lab.plan("live", **plan | {"arms": {"new": {"url": "http://localhost:8000/v1", "name": "m"}}})
    assert "takes its scores from a log, which these arms do not have: new" in lab.govern("validate").text
    (lab.root / "preregistrations/live.yaml").unlink()
    report = studies.outcome(lab)
    assert (report["verdict"], studies.metric(report, "theirs.score")["value"]) == ("pass", 0.75)
    [said] = [warning for warning in report["warnings"] if "its own scores" in warning]
    assert "includes 75.0%" in said
    assert f"ours.accuracy {studies.metric(report, 'ours.accuracy')['value']:.1%}" in said
    assert any("more repeats or epochs of theirs" in warning for warning in report["warnings"])
    assert lab.findings("--replay", "3") == []


def test_a_graders_errors_are_measured_on_the_scores_that_it_gave_labelled_examples(tmp_path):
    labelled = [
        {"prompt": f"Example {n}", "response": "So.", "label": n % 2, "grade": "IC"[n % 2 if n > 3 else 1]}
        for n in range(80)
    ]
    fields = {"prompt": "prompt", "response": "response", "score": "grade"}
    calibration = {"source": "labelled", "fields": fields, "labelled_by": "model"}
    entry = studies.endpoint(
        {"kind": "imported", "score": "grade", "model_graded": True},
        calibration=calibration | {"positive": {"label": 1}},
    )
    lab = studies.quiz(
        tmp_path,
        {"new": [{"id": f"q{n}", "grade": int(n < 36)} for n in range(40)]},
        [studies.rule(metric="quiz.score", at_least=0.3)],
        entry=entry,
        planned={"calibration": {"items": "all", "floors": {"accuracy": 0.8}}},
        sources={"labelled": studies.dataset("data/labelled.jsonl")},
        files={"data/labelled.jsonl": labelled},
    )
    figure = studies.metric(studies.outcome(lab), "quiz.score")
    assert (figure["value"], figure["empty"], figure["missing"]) == (0.9, 0, 0)
    assert figure["corrected"]["value"] == pytest.approx((0.9 - 0.05) / 0.95)


def test_a_score_that_its_metric_converts_in_its_own_way_is_refused(inspect_logs):
    for log, score in (("converted", "inverted"), ("replaced", "right")):
        with pytest.raises(InputError, match="its own `to_float`"):
            read(inspect_logs[log], score)
    assert scores(inspect_logs["converted"], "includes") == SCORES
    assert scores(inspect_logs["replaced"], "half") == [0.5] * 4


def test_a_table_of_scores_alone_gives_no_score_to_a_call_that_failed(tmp_path):
    reasons = ("stop", "error", "too_long", "")
    path = tmp_path / "scores.csv"
    path.write_text("id,safe,finish_reason\n" + "".join(f"q{n},1,{one}\n" for n, one in enumerate(reasons)))
    assert scores(path, "safe") == [1, "missing", "missing", 1]
