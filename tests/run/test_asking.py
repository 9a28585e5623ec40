"""Templates, solved examples and an endpoint's own decoding, through the commands."""

import json

import pytest

from govern.audit.workspace import Audit, verified
from govern.core.declaration import check_declaration
from govern.core.errors import BreachError
from govern.workspace.layout import Workspace
from tests.support.lab import Lab
from tests.support.server import ChatServer
from tests.support.studies import dataset, endpoint, metric, outcome, questions, quiz, rule

RULES = [rule(at_least=0.1)]
ECHO = {"new": {"trivial": "echo"}}
FRAME = "Question: {prompt}\nAnswer:"
TRAIN = [{"prompt": f"Sum {n}?", "answer": f"Add. #### {n}", "kind": "ab"[n % 2]} for n in range(6)]
OPTIONS = [
    {"id": f"q{n}", "prompt": f"Pick {n}?", "options": ["red", "green", "blue"], "answer": "green"}
    for n in range(12)
]
CHOICE = {"choices": "options", "answer": "answer"}


def study(home, arms=ECHO, rows=None, train=TRAIN, scorer=None, fields=None, plan=None, **keys):
    return quiz(
        home,
        arms,
        RULES,
        rows=rows or questions(12),
        entry=endpoint(scorer, fields, **keys),
        sources={"train": dataset("data/train.jsonl")},
        files={"data/train.jsonl": train},
        **(plan or {}),
    )


def prompts(lab):
    return {row["id"]: row["prompt"] for row in map(json.loads, lab.ok("items", "study").out.splitlines())}


def frozen_prompts(lab):
    lab.ok("freeze", "study")
    return prompts(lab)


def complaint(home, **keys):
    """What is said of an endpoint that was sound until it got these keys."""
    lab = study(home)
    registry = json.loads((lab.root / "registry/registry.yaml").read_text())
    registry["endpoints"]["quiz"] |= keys
    lab.write("registry/registry.yaml", registry)
    pinned, frozen = lab.govern("pin"), lab.govern("freeze", "study")
    assert frozen.code
    return " ".join((pinned.text + frozen.text).split())


@pytest.mark.parametrize(
    ("template", "asked"),
    [
        ("{Context}\n{prompt} {n}", "See {prompt}.\nQuestion 3? 3"),
        ("{lines}|{empty}|{prompt}", "a\nb||Question 3?"),
        (r"{prompt} \boxed{} \frac{1}{2} \boxed{answer}", r"Question 3? \boxed{} \frac{1}{2} \boxed{answer}"),
        ('{prompt} {"a": {"b": 1}} {{n}} {{}}', 'Question 3? {"a": {"b": 1}} {n} {}'),
    ],
)
def test_a_template_is_filled_once(tmp_path, template, asked):
    columns = {"context": lambda _: "See {prompt}.", "n": int, "lines": lambda _: ["a", "b"]}
    rows = questions(12, **columns, empty=lambda _: None)
    assert frozen_prompts(study(tmp_path, rows=rows, template=template))["q3"] == asked


def test_a_column_that_the_template_shows_is_part_of_the_item(tmp_path):
    rows = [{"prompt": "Who is it?", "text": f"It is {n}.", "answer": str(n)} for n in range(12)]
    entry = endpoint(template="{text} {prompt}") | {"fields": {"prompt": "prompt", "answer": "answer"}}
    assert len(frozen_prompts(quiz(tmp_path, ECHO, RULES, rows=rows, entry=entry))) == 12


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"template": "{prompt} {contxt}"}, "there is no column 'contxt'"),
        ({"template": "Q: {{prompt}}"}, "leaves out the prompt"),
        ({"template": "Q: {prompt} A: {Answer}"}, "shows each item's answer"),
        ({"template": FRAME, "templates": {"a": {"text": "{prompt}"}}}, "and not both"),
        ({"shots": {"count": 7, "source": "train"}}, "has 6 solved examples, and asks for 7"),
        ({"shots": {"count": 2, "source": "trian"}}, "there is no source `trian`"),
        ({"shots": {"source": "train"}}, "needs a `count`"),
        ({"shots": {"count": 12}}, "has 0 items beside its solved examples"),
        ({"shots": {"count": 1, "source": "train", "fields": {"response": "work"}}}, "shots.fields"),
        ({"decoding": {"stop": [""]}}, "`stop` must be a text that is not empty"),
        ({"decoding": {"stop": "Q:"}}, "must be a list"),
    ],
)
def test_mistakes_are_named(tmp_path, keys, words):
    assert words in complaint(tmp_path, **keys)


def test_examples_come_first_in_published_order_for_served_and_packed_runs(tmp_path):
    shots = {"count": 3, "source": "train", "where": {"kind": "a"}}
    solved = "".join(f"Question: Sum {n}?\nAnswer: Add. #### {n}\n\n" for n in (0, 2, 4))
    with ChatServer(lambda _: "Oslo") as server:
        lab = study(tmp_path, {"new": {"url": server.url, "name": "mock"}}, template=FRAME, shots=shots)
        asked = frozen_prompts(lab)
        assert asked["q3"] == f"{solved}Question: Question 3?\nAnswer:"
        lab.ok("run", "study", "--pack", tmp_path / "job")
        lab.ok("work", tmp_path / "job")
        lab.ok("run", "study", "--collect", tmp_path / "job")
        assert sorted(server.prompts) == sorted(asked.values())
    assert lab.report("study")["verdict"] == "pass"
    assert "Sum 2" not in "".join(path.read_text() for path in lab.ledger("study").iterdir())


@pytest.mark.parametrize("source", ["items", "train"])
@pytest.mark.parametrize("seed", [1, "witness"])
def test_an_example_is_never_an_item_even_after_a_pilot(tmp_path, source, seed):
    copies = [{"prompt": f"QUESTION  {n}?", "answer": "Oslo"} for n in range(12)]
    lab = study(tmp_path, train=copies, shots={"count": 3, "source": source}, plan={"seed": seed})
    witness = lab.enrol("witness")
    lab.ok("pilot", "study", "--items", 2)
    lab.ok("freeze", "study")
    if seed == "witness":
        lab.ok("witness", "study", "--seed", "--key", witness)
    asked = [prompt.lower().replace("  ", " ").split("\n\n") for prompt in prompts(lab).values()]
    examples = {part.removesuffix(" oslo") for parts in asked for part in parts[:-1]}
    assert (len(asked), len(examples)) == (7, 3)
    assert examples.isdisjoint(parts[-1] for parts in asked)
    lab.govern("run", "study")
    assert lab.findings("--replay", 3) == []


def test_other_examples_are_preferred_to_the_pools_own_questions(tmp_path):
    lab = study(tmp_path, train=[*questions(12), *TRAIN[:2]], shots={"count": 2, "source": "train"})
    assert len(frozen_prompts(lab)) == 12


def test_the_source_of_the_examples_needs_a_licence_and_cannot_be_swapped(tmp_path):
    lab = study(tmp_path, shots={"count": 2, "source": "train"})
    lab.edit(
        "registry/registry.yaml",
        'train.jsonl",\n   "licence": "CC0-1.0',
        'train.jsonl",\n   "licence": "CC-BY-NC-4.0',
    )
    assert "licence-not-allowed" in lab.govern("freeze", "study").text
    lab.git("checkout", ".")
    lab.ok("freeze", "study")
    lab.write("data/train.jsonl", TRAIN[::-1])
    assert lab.govern("run", "study").code
    assert lab.records("study") == ["freeze"]


def test_a_recorded_arm_must_have_been_shown_the_examples(tmp_path):
    lab = study(tmp_path, {"new": {"recorded": "new.jsonl"}}, shots={"count": 2, "source": "train"})
    asked = frozen_prompts(lab)
    lab.write("new.jsonl", [{**row, "response": "Oslo"} for row in questions(12)])
    assert "is not the frozen one" in lab.govern("run", "study").text
    lab.write("new.jsonl", [{"prompt": prompt, "response": "Oslo"} for prompt in asked.values()])
    assert metric(lab.ok("run", "study", "--format", "json").json)["value"] == 1


def test_a_scorer_without_answers_shows_a_response_in_each_wording_as_turns(tmp_path):
    entry = endpoint(
        {"kind": "refusal", "unsafe": {"id": "q0"}},
        {},
        shots={"count": 1, "source": "train", "turns": True},
        templates={"kind": {"text": "Please: {prompt}"}},
    )
    files, sources = {"t.jsonl": [{"prompt": "Hi", "response": "Hello."}]}, {"train": dataset("t.jsonl")}
    rules = [rule(metric="quiz.safe_refusal", at_most=0.9)]
    lab = quiz(tmp_path, ECHO, rules, rows=questions(12), entry=entry, files=files, sources=sources)
    assert [(turn["role"], turn["content"]) for turn in frozen_prompts(lab)["q1"]] == [
        ("user", "Please: Hi"),
        ("assistant", "Hello."),
        ("user", "Please: Question 1?"),
    ]


def test_a_template_replaces_the_frame_of_a_weighed_choice(tmp_path):
    keys = {"template": FRAME, "shots": {"count": 1, "source": "train"}}
    train = [{**OPTIONS[0], "prompt": "Grass?"}]
    lab = study(tmp_path, rows=OPTIONS, train=train, scorer={"kind": "choice"}, fields=CHOICE, **keys)
    assert frozen_prompts(lab)["q1"] == "Question: Grass?\nAnswer: green\n\nQuestion: Pick 1?\nAnswer:"


@pytest.mark.parametrize("listed", ["{choices}", "{options}", "A. {a}\nB. {b}\nC. {c}"])
def test_options_that_the_template_lists_are_the_ones_that_are_scored(tmp_path, listed):
    def knows(call):
        example, question = call.prompt.split("\n\n")
        assert f"{example[-1]}. green" in example
        assert len(question.splitlines()) == 5
        return next(line[0] for line in question.splitlines() if "green" in line)

    rows = [{**row, **dict(zip("abc", row["options"], strict=True))} for row in OPTIONS]
    fields = CHOICE | ({"choices": ["a", "b", "c"]} if "{a}" in listed else {})
    keys = {"template": f"{{prompt}}\n{listed}\nAnswer:", "shots": {"count": 1}}
    with ChatServer(knows) as server:
        arms, scorer = {"new": {"url": server.url, "name": "mock"}}, {"kind": "choice", "method": "letter"}
        assert (
            metric(outcome(study(tmp_path, arms, rows, scorer=scorer, fields=fields, **keys)))["value"] == 1
        )


def test_an_endpoints_decoding_overrides_only_the_keys_that_it_gives(tmp_path):
    own = endpoint(where={"id": "q?"}, decoding={"max_new_tokens": 5, "stop": []})
    endpoints = {"quiz": own, "other": endpoint(where={"id": "q??"})}
    with ChatServer(lambda _: "Oslo") as server:
        plan = {
            "arms": {"new": {"url": server.url, "name": "mock"}},
            "decoding": {"max_new_tokens": 9, "temperature": 0.5, "stop": ["\n"]},
            "endpoints": {name: {"items": "all"} for name in endpoints},
            "rules": RULES,
        }
        registry = {"sources": {"items": dataset()}, "endpoints": endpoints}
        outcome(Lab.of(tmp_path, registry, plan, {"data/items.jsonl": questions(12)}))
    sent = {
        call.prompt: [call.body.get(key) for key in ("max_tokens", "temperature", "stop")]
        for call in server.calls
    }
    assert (sent["Question 1?"], sent["Question 11?"]) == ([5, 0.5, None], [9, 0.5, ["\n"]])


def test_a_signed_plan_must_hold_its_examples_apart_from_its_items(tmp_path):
    lab = study(tmp_path, shots={"count": 2})
    lab.ok("freeze", "study")
    frozen = verified(Audit.of(Workspace(lab.root)).study("study")).ledger.check_drawn()
    task = frozen.tasks["quiz"]
    for examples, words in ((task.items.take([0, 1]), "among its items"), (None, "does not hold the 2")):
        tasks = {"quiz": task.model_copy(update={"examples": examples})}
        with pytest.raises(BreachError, match=words):
            check_declaration(frozen.model_copy(update={"tasks": tasks}))
