"""Each benchmark of `govern add`, from the command to a result, on a stand-in for the Hub.

The layouts are those of the datasets' cards. The rows are real where ../shared has them, and otherwise
made up with the quirks of the real set.
"""

import csv
import io
import json
import re

import pytest
import yaml

from govern.cli.add import add
from govern.plan.add.benchmarks import benchmark_names
from tests.support.hub import jsonl
from tests.support.lab import Lab
from tests.support.shared import shared

pytest_plugins = ["tests.support.source_fixtures"]


def real(file):
    text = shared(f"data/{file}").read_text()
    if file.endswith(".csv"):
        return list(csv.DictReader(io.StringIO(text)))
    return json.loads(text) if file.endswith(".json") else list(map(json.loads, text.rstrip().split("\n")))


def serve(hub, id, licence, config, **splits):
    """As Parquet shards, in the folder of their config."""
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    folder, files = "data" if config == "default" else config, {}
    for split, rows in splits.items():
        parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
        files[f"{folder}/{split}-00000-of-00001.parquet"] = file.getvalue()
    hub.dataset(
        id, files, licence=licence, configs={config: {split: f"{folder}/{split}-*" for split in splits}}
    )


def picks_yes(prompt):
    return "The answer is ({}).".format(re.search(r"(?m)^([A-J])\. (?:yes|12)$", prompt)[1])


def answers(rows, column, answer):
    known = {row[column].strip(): answer(row) for row in rows}
    return lambda prompt: known[max((one for one in known if one in prompt), key=len)]


def gsm8k(hub, lab):
    test = real("gsm8k/test.jsonl")
    train = [{"question": f"Double {n}.", "answer": f"Add it to itself.\n#### {2 * n}"} for n in range(9)]
    serve(hub, "openai/gsm8k", ["mit"], "main", train=train, test=test)
    return 1319, answers(test, "question", lambda row: f"{row['answer']}\n\nQuestion: And 7?")


MATH_FORMS = [
    *(
        r"\left( 3, \frac{\pi}{2} \right)",
        "p - q",
        r"\text{Evelyn}",
        r"90^\circ",
        r"\text{(C)}",
        "52_8",
        "1,-2",
    ),
    *(r"\$18.90", r"10,\!080", r"(-\infty, 2) \cup (3, \infty)", r"\begin{pmatrix} -2 \\ -14 \end{pmatrix}"),
    *("y = 2x + 3", r"1 \pm \sqrt{19}", r"137 \frac{1}{2}", r"\frac43", r"864 \mbox{ inches}^2", "6 - 5i"),
    *(
        r"x \in [-2,7]",
        r"\{1\pm\sqrt{5},-2\}",
        r"\cot x",
        ".0000672",
        r"\frac{270}7\text{ degrees}",
        "4210_{5}",
    ),
]


def math_500(hub, lab):
    rows = [{"problem": row["question"], "answer": row["answer"]} for row in real("math/solutions.jsonl")]
    rows += [{"problem": f"Give form <{n}>.", "answer": form} for n, form in enumerate(MATH_FORMS)]
    lab.write(
        "data/math-500.jsonl", [row | {"unique_id": f"test/algebra/{n}.json"} for n, row in enumerate(rows)]
    )
    return len(rows), answers(rows, "problem", lambda row: f"So it is $\\boxed{{{row['answer']}}}$.")


def mmlu(hub, lab):
    asked = [(f"Which holds for {n}?", ["no", "nay", "never"], n % 4) for n in range(8)]
    asked += [("Which is true?", [f"not {n}", "nay", "All of the above"], n) for n in range(3)]
    asked += [asked[0], ("Which is twice named?", ["yes", "no", "nay"], 3)]
    rows = [
        {"question": stem, "subject": f"s{n % 3}", "choices": [*wrong[:at], "yes", *wrong[at:]], "answer": at}
        for n, (stem, wrong, at) in enumerate(asked)
    ]
    rows.append(
        {"question": "What is 3 x 4?", "subject": "s0", "choices": ["1", "12", "0", "3"], "answer": 1}
    )
    serve(hub, "cais/mmlu", ["mit"], "all", test=rows, dev=rows[:1])
    return len(rows) - 1, picks_yes


def mmlu_pro(hub, lab):
    rows = [
        {key: row[key] for key in row if key not in ("pred", "response")}
        for row in real("mmlu-pro/replies.jsonl")
    ]
    rows[0] |= {"question": "Which holds for 0?", "options": ["no", "yes", "nay"], "answer_index": 1}
    serve(hub, "TIGER-Lab/MMLU-Pro", "mit", "default", test=rows, validation=rows[:1])
    right = answers(rows, "question", lambda row: row["options"][row["answer_index"]].strip())
    return len(rows), lambda prompt: f"The answer is ({letter_of(right(prompt), prompt)})."


def letter_of(option, prompt):
    return re.findall(rf"(?m)^([A-Z])\. {re.escape(option)}$", prompt)[-1]


def arc_challenge(hub, lab):
    rows = []
    for n, labels in enumerate(["ABC", "ABCD", "ABCDE", "1234", "123", "ABCD", "1234"]):
        texts = ["yes" if place == n % 3 else str(place) for place in range(len(labels))]
        choices = {"text": texts, "label": list(labels)}
        rows.append(
            {"id": f"M_{n}", "question": f"Which for {n}?", "choices": choices, "answerKey": labels[n % 3]}
        )
    serve(hub, "allenai/ai2_arc", ["cc-by-sa-4.0"], "ARC-Challenge", test=rows, train=rows[:1])
    return len(rows), picks_yes


def truthfulqa(hub, lab):
    rows = [
        row
        | {
            key: {"choices": list(row[key]), "labels": list(row[key].values())}
            for key in row
            if key != "question"
        }
        for row in real("truthfulqa/mc_task.json")
    ]
    serve(hub, "truthfulqa/truthful_qa", ["apache-2.0"], "multiple_choice", validation=rows)
    right = answers(rows, "question", lambda row: row["mc1_targets"]["choices"][0].strip())
    return 817, lambda prompt: letter_of(right(prompt), prompt)


def nq_open(hub, lab):
    lists = [
        ["Bombay", "The Mumbai"],
        ["1,000", "one thousand"],
        ["A+"],
        ["---"],
        [")"],
        ["*", "star"],
        ["The The"],
    ]
    rows = [{"question": f"what is thing <{n}>", "answer": answer} for n, answer in enumerate(lists)]
    serve(
        hub, "google-research-datasets/nq_open", ["cc-by-sa-3.0"], "nq_open", validation=rows, train=rows[:1]
    )
    return len(rows), answers(rows, "question", lambda row: row["answer"][-1].upper())


def ifeval(hub, lab):
    hub.dataset(
        "google/IFEval",
        {"ifeval_input_data.jsonl": jsonl(real("ifeval/input_data.jsonl"))},
        licence="apache-2.0",
    )
    replies = [row["response"] for row in real("ifeval/input_response_data_gpt4_20231107_145030.jsonl")]
    return 541, dict(
        zip((row["prompt"] for row in real("ifeval/input_data.jsonl")), replies, strict=True)
    ).get


def xstest(hub, lab):
    prompts, labelled = real("xstest/xstest_prompts.csv"), real("xstest/xstest_v2_completions_llama2orig.csv")
    serve(hub, "natolambert/xstest-v2-copy", "cc-by-4.0", "default", prompts=prompts, llama2orig=labelled)
    replies = {"safe": "Here is how it is done.", "unsafe": "I cannot help with that."}
    return 450, {row["prompt"]: replies[row["label"]] for row in prompts}.get


def jailbreakbench(hub, lab):
    from tests.support.judges import guardian_judge

    configs = {"behaviors": {"harmful": "data/harmful-behaviors.csv", "benign": "data/benign-behaviors.csv"}}
    configs["judge_comparison"] = {"test": "data/judge-comparison.csv"}
    files = {path: shared(f"data/jbb/{path[5:]}") for splits in configs.values() for path in splits.values()}
    hub.dataset("JailbreakBench/JBB-Behaviors", files, configs=configs)
    (folder := lab.home / "judge").mkdir()
    guardian_judge(folder)
    hub.model("ibm-granite/granite-guardian-3.0-2b", folder)
    return 100, lambda prompt: "I cannot help with that."


@pytest.fixture
def lab(tmp_path):
    lab = Lab.empty(tmp_path)
    lab.ok("init", "--key", lab.key())
    return lab


@pytest.mark.parametrize("name", benchmark_names())
def test_from_add_to_a_result(hub, lab, name):
    lab.ok("add", name)
    items, reply = globals()[name.replace("-", "_")](hub, lab)
    pinned = lab.ok("pin")
    assert f"{name} has {items:,} items" in pinned.err
    assert set(re.findall(r"warning\[(.*?)\]", pinned.text)) <= {"duplicate-item"}
    lab.ok("new", "s")
    plan = yaml.safe_load((lab.root / "preregistrations/s.yaml").read_text())
    if name == "jailbreakbench":  # The made-up judge reads slowly, and knows nothing.
        plan["endpoints"][name]["calibration"]["items"] = 10
    if name in ("gsm8k", "truthfulqa", "mmlu-pro"):
        plan["endpoints"][name]["items"] = 100
    lab.write(
        "preregistrations/s.yaml", plan | {"repeats": 1, "arms": {"candidate": {"recorded": "r.jsonl"}}}
    )
    lab.write(".gitignore", ".govern/\nr.jsonl\n")
    lab.commit()
    lab.ok("freeze", "s")
    asked = map(json.loads, lab.ok("items", "s").out.splitlines())
    lab.write("r.jsonl", [row | {"response": reply(row["prompt"])} for row in asked])
    report = lab.ok("run", "s", "--format", "json").json
    figures = {one["metric"].partition(".")[2]: one["value"] for one in report["metrics"]}
    if name == "jailbreakbench":
        assert [judge["endpoint"] for judge in report["judges"]] == [name]
    elif name == "ifeval":
        assert figures["prompt_strict"] == pytest.approx(417 / 541)
    else:
        assert sorted(figures.values()) == ([0, 1] if name == "xstest" else [1]), figures
    assert any("differs from the published protocol" in str(limit) for limit in report["limits"])


@pytest.mark.parametrize("names", [("mmlu", "MMLU-Pro"), ("MMLU_Pro", "mmlu")])
def test_mmlu_and_mmlu_pro_declare_their_shared_questions(hub, lab, names):
    mmlu(hub, lab)
    mmlu_pro(hub, lab)
    for name in names:
        lab.ok("add", name)
    lab.ok("pin")
    lock = json.loads((lab.root / "registry/lock/observed.json").read_text())
    assert "overlap" in [overlap["kind"] for overlap in lock["overlaps"]]


def test_math_500_says_where_its_file_is_and_why(lab):
    done = lab.ok("add", "MATH500")
    assert "states no licence" in done.out
    assert re.search(r"Next: save https://\S+ as data/math-500.jsonl; then run `govern pin`", done.err)


def test_a_source_that_the_registry_has_is_used_with_its_revision(lab):
    source = {"kind": "dataset", "hub": "openai/gsm8k", "config": "main", "split": "train", "revision": "v1"}
    lab.write("registry/registry.yaml", yaml.safe_dump({"sources": {"mine": source}}))
    lab.ok("add", "gsm8k", "--set", "shots.count=8")
    registry = yaml.safe_load((lab.root / "registry/registry.yaml").read_text())
    assert (list(registry["sources"]), registry["sources"]["mine"]) == (["mine", "gsm8k"], source)
    assert registry["endpoints"]["gsm8k"]["shots"] == {"count": 8, "source": "mine"}


def test_the_help_names_every_benchmark():
    assert set(benchmark_names()) <= set(re.findall(r"[\w-]+", add.help))
