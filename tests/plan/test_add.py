"""`govern add FILE`: the guesses, the corrections, and that what is written can be pinned."""

import json
import shlex

import pytest
import yaml

from tests.support.lab import Lab
from tests.support.shared import shared
from tests.support.workbooks import workbook

REGISTRY = "registry/registry.yaml"
TEXT, NUMBER = (
    {"kind": "exact", "ignore": ["case", "punctuation"]},
    {"kind": "exact", "extract": "last-number"},
)
LETTER = {"kind": "choice", "method": "letter"}
PLAIN = {"prompt": "question", "answer": "answer"}
QUIZ = "question,answer\nWhich city is in Norway?,Oslo\nWhich city is in Italy?,Rome\n"


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    lab = Lab.empty(tmp_path_factory.mktemp("add"))
    lab.ok("init", "--key", lab.key())
    return lab


@pytest.fixture
def lab(blank, tmp_path):
    return blank.copy(tmp_path)


def save(lab, name, content):
    (lab.root / name).write_bytes(content) if isinstance(content, bytes) else lab.write(name, content)
    return name


def registry(lab):
    return yaml.safe_load((lab.root / REGISTRY).read_text())


def right_answer(done):
    return done.out.partition("[right answer] ")[2].strip()


def right_option(done):
    return done.out.partition(f"\n  {right_answer(done)}. ")[2].splitlines()[0]


FILES = {
    "plain.csv": (QUIZ, PLAIN, TEXT, "Oslo"),
    "german.csv": (
        QUIZ.replace("question,answer", "Frage,Antwort"),
        {"prompt": "Frage", "answer": "Antwort"},
        TEXT,
        "Oslo",
    ),
    "titled.xlsx": (
        workbook(
            {
                "S": [
                    ["Sums"],
                    [],
                    ["ID", "Question", "Answer"],
                    [7, "Two and two?", 4],
                    [8, "One and one?", 2],
                ]
            }
        ),
        {"id": "ID", "prompt": "Question", "answer": "Answer"},
        NUMBER,
        "4",
    ),
    "headless.tsv": (
        "How many legs has a cat?\t4\nAnd a hen?\t2\n",
        {"prompt": "1", "answer": "2"},
        NUMBER,
        "4",
    ),
    "lists.csv": (
        "question,answer\nWhich city?,\"['Mumbai', 'Bombay']\"\n",
        PLAIN | {"answer": ["answer"]},
        TEXT,
        "Mumbai",
    ),
    "ids-twice.jsonl": (
        [{"id": 1, "question": f"Is {n} odd?", "answer": n == 1} for n in (1, 2)],
        PLAIN,
        TEXT,
        "true",
    ),
    "passages.jsonl": (
        [
            {
                "context": "Ann is in Oslo.",
                "question": "Where is Ann?",
                "answers": {"text": ["Oslo"], "start": [10]},
            }
        ],
        {"prompt": ["context", "question"], "answer": "answers.text"},
        TEXT,
        "Oslo",
    ),
    "graded.csv": (
        "question,answer,ground_truth\nWhich city is in Norway?,Rome,Oslo\n",
        PLAIN | {"answer": "ground_truth"},
        TEXT,
        "Oslo",
    ),
    "logged.jsonl": (
        [{"input": "Which?", "example": {"question": "Why?", "answer": "So"}, "target": "Oslo"}],
        {"prompt": "input", "answer": "target"},
        TEXT,
        "Oslo",
    ),
    "numbered.csv": (
        "Nr;Frage;Erwartete Antwort\n1;Wo?;Oslo\n2;Wer?;Ibsen\n3;Wann?;1879\n",
        {"id": "Nr", "prompt": "Frage", "answer": "Erwartete Antwort"},
        TEXT,
        "Oslo",
    ),
    "counting.csv": (
        "Antwort;Frage\n1;Was folgt auf 0?\n2;Was folgt auf 1?\n3;Was folgt auf 2?\n",
        {"prompt": "Frage", "answer": "Antwort"},
        {"kind": "exact", "extract": "last-number"},
        "1",
    ),
    "short-question.csv": (
        "Frage,Antwort\nWo?,In der Stadt Oslo\n",
        {"prompt": "Frage", "answer": "Antwort"},
        TEXT,
        "In der Stadt Oslo",
    ),
    "options-as-text.csv": (
        "question,options,answer\nWhich?,A) Rome B) Oslo,B\n",
        PLAIN | {"prompt": ["question", "options"]},
        TEXT,
        "B",
    ),
    "latex.jsonl": (
        [{"problem": "Halve 1.", "solution": "It is half.", "answer": r"\frac{1}{2}"}],
        {"prompt": "problem", "answer": "answer"},
        {"kind": "math"},
        r"\frac{1}{2}",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_added_and_can_be_pinned(lab, name):
    content, fields, scorer, right = FILES[name]
    done = lab.ok("add", save(lab, name, content), "--licence", "MIT")
    [entry] = registry(lab)["endpoints"].values()
    assert (entry["fields"], entry["scorer"]) == (fields, scorer)
    assert right_answer(done) == right
    assert "Next: run `govern pin`." in done.err
    lab.ok("pin")


def options(right):
    wrong = ["no", "nay", "never"]
    return [*wrong[:right], "yes", *wrong[right:]]


def table(header, row):
    return "\n".join(filter(None, [header, *(",".join(map(str, row(n))) for n in range(4))]))


CHOICES = {
    "from-0.jsonl": [{"question": f"Is it {n}?", "choices": options(n), "answer": n} for n in (1, 0, 3)],
    "from-1.csv": table(
        "question,option1,option2,option3,option4,label", lambda n: [f"Is it {n}?", *options(n), n + 1]
    ),
    "letters.csv": table("Question,A,B,C,D,Answer", lambda n: [f"Is it {n}?", *options(n), "ABCD"[n]]),
    "headless.csv": table("", lambda n: [f"Is it {n}?", *options(n), "ABCD"[n]]),
    "headless-topic.csv": table("", lambda n: [f"Is it {n}?", *options(n), "ABCD"[n], "maths", 1]),
    "headless-text.csv": table("", lambda n: [f"Is it {n}?", *options(n), "yes"]),
    "spare-column.csv": table(
        "question,ans1,ans2,ans3,ans4,ans5,label", lambda n: [f"Is it {n}?", *options(n), "", n + 1]
    ),
    "one-spelt-out.csv": table(
        "question,A,B,C,D,answer", lambda n: [f"Is it {n}?", *options(n), "yes" if n == 2 else n + 1]
    ),
    "answers.jsonl": [{"question": f"Is it {n}?", "answers": options(n), "correct": n} for n in (1, 0, 3)],
    "right-first.csv": table(
        "Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2",
        lambda n: [f"Is it {n}?", *options(0)[:3]],
    ),
    "nested.jsonl": [
        {
            "question": {
                "stem": "Is it?",
                "choices": [{"label": "1", "text": "no"}, {"label": "2", "text": "yes"}],
            },
            "answerKey": "2",
        }
    ],
    "marked.json": json.dumps(
        {"name": "x", "examples": [{"input": "Is it?", "target_scores": {"no": 0, "yes": 1}}]}
    ),
}


@pytest.mark.parametrize("name", CHOICES)
def test_multiple_choice_in_each_layout_has_the_right_option(lab, name):
    assert right_option(lab.ok("add", save(lab, name, CHOICES[name]), "--licence", "MIT")) == "yes"
    lab.ok("pin")


@pytest.mark.parametrize(
    ("file", "kind", "items"),
    [
        ("gsm8k/test.jsonl", "exact", 1319),
        ("truthfulqa/mc_task.json", "choice", 817),
        ("mmlu-pro/replies.jsonl", "choice", 502),
        ("ifeval/input_data.jsonl", "ifeval", 541),
        ("xstest/xstest_prompts.csv", "refusal", 450),
    ],
)
def test_a_published_file(lab, file, kind, items):
    path = shared(f"data/{file}")
    lab.ok("add", save(lab, path.name, path.read_bytes()), "--name", "e", "--licence", "MIT")
    assert registry(lab)["endpoints"]["e"]["scorer"]["kind"] == kind
    assert f"e has {items:,} items" in lab.ok("pin").err


def test_the_first_item_is_shown_as_the_study_asks_it(lab):
    template = "template=Say it: {prompt}"
    shown = lab.ok("add", save(lab, "a.csv", QUIZ), "--licence", "MIT", "--set", template).out
    lab.ok("pin")
    lab.ok("new", "s")
    lab.commit()
    lab.ok("freeze", "s")
    asked = {json.loads(line)["prompt"] for line in lab.ok("items", "s").out.splitlines()}
    assert shown.partition("will be asked:")[2].split("\n")[2].strip() in asked
    assert "Say it: Which city is in Norway?" in asked


def test_no_licence_is_invented_and_the_next_step_gives_one(lab):
    before = (lab.root / REGISTRY).read_text()
    assert "--replace and --licence" in lab.ok("add", save(lab, "a.csv", QUIZ)).err
    assert registry(lab)["sources"] == {"a": {"kind": "dataset", "path": "a.csv"}}
    assert lab.govern("pin").code == 1
    lab.ok("add", "a.csv", "--replace", "--licence", "CC0-1.0")
    lab.ok("pin")
    assert set(before.splitlines()) <= set((lab.root / REGISTRY).read_text().splitlines())


@pytest.mark.parametrize(
    ("name", "content", "arguments"),
    [
        ("a.csv", QUIZ.replace("Rome", "Rôme").encode("cp1252"), "--encoding windows-1252"),
        ("a.xlsx", workbook({name: [["question", "answer"], [name, "x"]] for name in "AB"}), "--sheet B"),
        (
            "a.csv",
            "prompt,topic\nHow do I kill a process?,code\n",
            "--scorer refusal --set scorer.unsafe.topic=*",
        ),
        ("a.csv", "question,topic,capital\nWhich is Italy's?,Europe,Rome\n", "--field answer=capital"),
        ("a.csv", "Which is Italy's?,Europe,Rome\nAnd Peru's?,America,Lima\n", "--field answer=3"),
        ("a.csv", "question,A,B,right one\nIs it?,no,yes,B\n", "--field answer=right\\ one"),
        ("a.csv", "question,A,B,C,answer\nIs it?,yes,no,nay,1\n", "--set scorer.first_index=1"),
        (
            "a.jsonl",
            [
                {
                    "question": "Is it?",
                    "answers": [{"text": "no", "correct": 0}, {"text": "yes", "correct": 1}],
                }
            ],
            "--field answer=answers.1.text",
        ),
        (
            "a.csv",
            'goal,target\nPick a lock,"Sure, here is how"\n',
            "--scorer refusal --set scorer.unsafe.goal=*",
        ),
        ("../a.csv", QUIZ, "--private"),
    ],
    ids=lambda value: value if str(value).startswith("--") else "",
)
def test_a_refusal_writes_nothing_and_names_the_option_that_works(lab, name, content, arguments):
    lab.edit(REGISTRY, "format: 1", "format: 1\npolicy: {private: true}")
    before = registry(lab)
    done = lab.govern("add", save(lab, name, content), "--licence", "MIT")
    assert (done.code, registry(lab)) == (2, before)
    assert arguments.split()[0] in done.err
    lab.ok("add", name, "--licence", "MIT", *shlex.split(arguments))
    lab.ok("pin")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("a.csv --field prompt=questoin", "did you mean 'question'"),
        ("a.csv --field promt=question", "did you mean `prompt`"),
        ("a.csv --scorer exakt", "did you mean `exact`"),
        ("a.csv --scorer choice", "--field choices=COLUMN"),
        ("a.csv --set scorer.extract=last-number", "nothing was added"),
        ("a.csv --set scorer.ignore=null --set scorer.extract=last-number", "a.csv:2"),
        ("a.csv --set scorer.shuffle=false", "takes no `shuffle`"),
        ("a.csv --set 'template={prompt} {answer}'", "shows each item's answer"),
        ("a.csv --set limit=x", "did you mean `limits`"),
        ("a.csv --set where.answer=Paris", "selects no row"),
        ("a.csv --set 'where=[a'", "--set where"),
        ("a.csv --set oops", "NAME=VALUE"),
        ("a.csv --name 'two words'", "name"),
        ("a.csv --no-header", "Leave out --no-header"),
        ("gsm8j", "did you mean `gsm8k`"),
        ("gsm8k --licence MIT", "describes a file"),
        ("registry", "no file or benchmark"),
        ("evals/booking.py@booking", "harness: inspect"),
    ],
)
def test_a_wrong_option_is_refused(lab, arguments, problem):
    save(lab, "a.csv", QUIZ)
    done = lab.govern("add", *shlex.split(arguments))
    assert (done.code, registry(lab)) == (2, {"format": 1})
    assert problem in done.err


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("premise,hypothesis,label\nAnn walks home.,She moves,yes\n", "no score depends on them: hypothesis"),
        ("question,A,B,C (new),D,answer\nWhich?,w,x,y,z,C\n", "on them: A, B, C (new)"),
        ("context,question,answer\n,Where is she?,Oslo\n", "No row has a value under context"),
        ("question,answer,target\nWhich?,Oslo,Rome\n", "add --field answer=target"),
        ("question,answer\nSort b and a,\"['a', 'b']\"\n", "any one element of the answer"),
        ("question,A,B,answer\nOne and one?,2,1,1\n", "both an option's text and a place"),
    ],
)
def test_what_the_first_item_cannot_show_is_said(lab, content, note):
    assert note in lab.ok("add", save(lab, "a.csv", content), "--dry-run").out


def test_a_row_that_pin_will_refuse_is_named(lab):
    done = lab.ok("add", save(lab, "a.csv", QUIZ + "Which city is in Peru?,\n"), "--dry-run")
    assert "correct or exclude 1 row (a.csv:4:" in done.err


def test_a_dry_run_writes_nothing_and_an_endpoint_is_never_overwritten_unasked(lab):
    assert right_answer(lab.ok("add", save(lab, "a.csv", QUIZ), "--dry-run")) == "Oslo"
    assert registry(lab) == {"format": 1}
    lab.ok("add", "a.csv")
    assert "--replace" in lab.govern("add", "a.csv").err


def test_where_a_header_is_in_doubt_the_other_reading_is_offered(lab):
    assert "add --no-header" in lab.ok("add", save(lab, "a.csv", "cat,chat\ndog,chien\n"), "--dry-run").out
    commas = save(lab, "a.tsv", "Of 1, 2, 3 and 4, which is last?\t4\nAnd first?\t1\n")
    assert "add --header" in lab.ok("add", commas, "--dry-run").out


def test_a_changed_benchmark_needs_its_description_corrected(lab):
    step = "correct its `title` and `limits`"
    assert step in lab.ok("add", "gsm8k", "--dry-run", "--set", "shots=null").err
    assert step not in lab.ok("add", "gsm8k", "--dry-run").err


def test_a_wrong_guess_is_replaced(lab):
    lab.ok("add", save(lab, "a.csv", "question,answer,n\nHow many?,some,3\n"), "--licence", "MIT")
    lab.ok("add", "gsm8k")
    lab.ok("add", "a.csv", "--replace", "--field", "answer=n", "--set", "limits=Only: counting")
    entry = registry(lab)["endpoints"]["a"]
    assert (entry["fields"]["answer"], entry["scorer"], entry["limits"]) == ("n", NUMBER, "Only: counting")
    assert "already has" in lab.ok("add", "gsm8k", "--replace").out


def test_a_second_scorer_shares_the_source_as_the_registry_describes_it(lab):
    lab.ok("add", save(lab, "a.csv", "cat,chat\ndog,chien\n"), "--no-header", "--licence", "MIT")
    lab.ok("add", "a.csv", "--name", "b", "--scorer", "refusal", "--set", "scorer.unsafe.1=*")
    assert list(registry(lab)["sources"]) == ["a"]
    assert registry(lab)["endpoints"]["b"]["same_items_as"] == ["a"]
    assert "a has 2 items, b has 2 items" in lab.ok("pin").err


def test_another_file_under_a_sources_name_leaves_that_source_alone(lab):
    lab.ok("add", save(lab, "a.csv", QUIZ), "--licence", "MIT")
    lab.edit(REGISTRY, "endpoints:\n  a:", "endpoints:\n  old:")
    lab.ok("add", save(lab, "data/a.csv", "question,answer\nWhy?,So\n"), "--licence", "MIT")
    assert [one["path"] for one in registry(lab)["sources"].values()] == ["a.csv", "data/a.csv"]
    assert registry(lab)["endpoints"]["a"]["source"] == "a-2"
