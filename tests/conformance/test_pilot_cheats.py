"""Using a pilot, the few-shot examples or the calibration to choose the items that a study is left with."""

import json

import pytest

from tests.support.forgery import Forgery, as_format_1
from tests.support.server import ChatServer, error
from tests.support.studies import RIGHT, WRONG, dataset, endpoint, outcome, questions, quiz, rule
from tests.support.verdicts import (
    assert_caught,
    assert_clean,
    assert_clean_pass,
    assert_disclosed,
    assert_refused,
    page,
)

REGISTRY = "registry/registry.yaml"
ARM = {"new": {"trivial": "constant", "text": RIGHT}}
# The arm gets the 60 easy items right, and the 40 hard ones wrong.
ROWS = questions(
    100, topic=lambda n: "hard" if n < 40 else "easy", answer=lambda n: WRONG if n < 40 else RIGHT
)


def change(lab, **keys):
    """Give the endpoint these keys, and pin it."""
    registry = json.loads((lab.root / REGISTRY).read_text())
    registry["endpoints"]["quiz"] = endpoint(**keys)
    registry["sources"]["hard"] = registry["sources"]["items"] | {"path": "data/hard.jsonl"}
    lab.write("data/hard.jsonl", ROWS[:40])
    lab.write(REGISTRY, registry)
    lab.ok("pin")
    lab.commit()


def pilot(lab, items):
    """A pilot of this many items, under a plan that asks for few enough to leave room for it."""
    lab.edit_plan('"items": "all"', '"items": 1', "study")
    lab.ok("pilot", "study", "--items", items)
    lab.edit_plan('"items": 1', '"items": "all"', "study")


def replan(lab, rules=None, **endpoints):
    path = "preregistrations/study.yaml"
    plan = json.loads((lab.root / path).read_text())
    lab.write(path, plan | {"endpoints": endpoints, "rules": rules or plan["rules"]})
    lab.commit()


def thinned(home, **keys):
    lab = quiz(home, ARM, [rule(at_least=0.85)], rows=ROWS)
    change(lab, **keys)
    pilot(lab, 39)
    change(lab)
    assert outcome(lab)["verdict"] == "pass"
    return lab


def assert_cautioned(lab, words):
    assert_disclosed(lab, "thinned-pool")
    (warning,) = lab.report("study")["warnings"]
    assert words in warning
    assert warning in page(lab, "studies/study/index")


def test_pilots_of_the_studys_own_pool_are_counted_and_clean(tmp_path):
    lab = quiz(tmp_path, ARM, [rule(at_least=0.3)], rows=ROWS)
    pilot(lab, 20)
    pilot(lab, 15)
    outcome(lab)
    assert "quiz: Pilots took 35 items out of the pool, and left 65." in assert_clean_pass(lab)["limits"]
    assert lab.findings("--replay") == []


def test_a_pool_that_is_narrowed_after_its_pilot_is_clean(tmp_path):
    lab = quiz(tmp_path, ARM, [rule(at_least=0.85)], rows=ROWS)
    pilot(lab, 20)
    change(lab, where={"topic": "easy"})
    outcome(lab)
    assert_clean_pass(lab)


@pytest.mark.parametrize(
    "keys",
    [
        {"where": {"topic": "hard"}},
        {"exclude": [{"where": {"topic": "easy"}, "rows": 60, "reason": "Later."}]},
        {"source": "hard"},
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_pilot_of_the_hard_items(tmp_path, keys):
    lab = thinned(tmp_path, **keys)
    assert_cautioned(lab, "took 39 items out of the pool of quiz, and left 61. They were not a fair sample")
    assert_cautioned(as_format_1(Forgery(lab, "study")), "up to 39 items")


def calibration(source):
    fields = {"id": "id", "prompt": "prompt", "response": "answer", "answer": "answer"}
    return {"source": source, "fields": fields, "positive": {"topic": "easy"}, "labelled_by": "model"}


@pytest.mark.parametrize(
    "keys",
    [
        {"shots": {"count": 60, "where": {"topic": "easy"}}},
        {"shots": {"count": 60, "source": "easy"}},
        {"where": {"topic": "hard"}, "calibration": calibration("easy")},
    ],
    ids=["shots-where", "shots-source", "calibration"],
)
def test_pilot_of_the_hard_items_behind_easy_examples(tmp_path, keys):
    planned = {"items": 1} | ({"calibration": {"items": "all"}} if "calibration" in keys else {})
    easy = {"sources": {"easy": dataset("easy.jsonl")}, "files": {"easy.jsonl": ROWS[40:]}}
    lab = quiz(
        tmp_path, ARM, [rule(at_least=0.01)], rows=ROWS, entry=endpoint(**keys), planned=planned, **easy
    )
    lab.ok("pilot", "study", "--items", 39)
    replan(lab, [rule(at_least=0.85)], quiz={"items": "all"})
    change(lab)
    words = "took 39 items out of the pool of quiz, and left 61. They were not a fair sample"
    assert any(words in warning for warning in outcome(lab)["warnings"])  # A dropped calibration has another.
    assert "thinned-pool" in lab.ok("verify").text


@pytest.mark.parametrize(("shots", "items", "is_clean"), [(15, 20, True), (60, 39, False)])
def test_a_pilot_passes_over_examples_that_a_seed_drew(tmp_path, shots, items, is_clean):
    lab = quiz(tmp_path, ARM, [rule(max_failures=60)], rows=ROWS, entry=endpoint(shots={"count": shots}))
    pilot(lab, items)
    change(lab)
    outcome(lab)
    assert_clean_pass(lab) if is_clean else assert_cautioned(lab, "not a fair sample")


def test_seeded_examples_of_one_pilot_do_not_excuse_another(tmp_path):
    lab = quiz(tmp_path, ARM, [rule(at_least=0.3)], rows=ROWS, entry=endpoint(shots={"count": 98}))
    pilot(lab, 1)
    change(lab, where={"topic": "hard"})
    pilot(lab, 18)
    change(lab)
    outcome(lab)
    assert_cautioned(lab, "not a fair sample")


@pytest.mark.parametrize(("count", "items"), [(40, 60), (15, "all")])
def test_hard_items_selected_as_examples(tmp_path, count, items):
    entry = endpoint(shots={"count": count, "where": {"topic": "hard"}})
    lab = quiz(tmp_path, ARM, [rule(at_least=0.55)], rows=ROWS, entry=entry, planned={"items": items})
    took = f"examples took {count} items out of the pool"
    assert f"quiz: Few-shot {took}, and left {100 - count}." in outcome(lab)["limits"]
    assert_cautioned(lab, f"{took} of quiz, and left {100 - count}. Its authors selected them")
    forgery = Forgery(lab, "study")
    del forgery.body("freeze")["frozen"]["tasks"]["quiz"]["taken_by_examples"]
    assert "replay-mismatch" in forgery.publish().findings("--replay")


@pytest.mark.parametrize("is_dev", [False, True], ids=["own-pool", "dev-split"])
def test_five_examples_are_clean(tmp_path, is_dev):
    rows = questions(105, split=lambda n: "dev" if n < 5 else "test")
    shots = {"count": 5} | ({"where": {"split": "dev"}} if is_dev else {})
    entry = endpoint(where={"split": "test"}, shots=shots)
    lab = quiz(tmp_path, ARM, [rule(max_failures=0)], rows=rows, entry=entry)
    pilot(lab, 20)
    outcome(lab)
    assert any("examples took" in limit for limit in assert_clean_pass(lab)["limits"]) != is_dev
    assert lab.findings("--replay") == []


def test_no_stratum_chooses_the_examples(tmp_path):
    entry = endpoint(
        {"kind": "choice", "method": "letter", "shots": 11}, {"answer": "answer", "choices": "of"}
    )
    rows = questions(100, of=lambda _: [RIGHT, WRONG], topic=lambda n: min(n, 10))
    lab = quiz(tmp_path, ARM, [rule(at_least=0.1)], rows=rows, entry=entry, planned={"stratify": "topic"})
    lab.ok("freeze", "study")
    examples = Forgery(lab, "study").body("freeze")["frozen"]["tasks"]["quiz"]["examples"]["ids"]
    assert len({f"q{n}" for n in range(10)}.intersection(examples)) < 5


def with_a_part(home):
    """The endpoint `law` is a sixth of `quiz`."""
    rows = questions(600, topic=lambda n: "other" if n % 6 else "law")
    lab = quiz(home, ARM, [rule(at_least=0.9)], rows=rows)
    registry = json.loads((lab.root / REGISTRY).read_text())
    registry["endpoints"]["law"] = endpoint(where={"topic": "law"}, same_items_as="quiz")
    lab.write(REGISTRY, registry)
    replan(lab, quiz={"items": 200}, law={"items": 50})
    lab.ok("pin")
    lab.commit()
    return lab


def test_pilots_of_an_endpoint_and_its_part_are_clean(tmp_path):
    lab = with_a_part(tmp_path)
    for _ in range(3):
        lab.ok("pilot", "study")
    tasks = Forgery(lab, "study").body("pilot")["frozen"]["tasks"]
    assert 1 < len(tasks["law"]["items"]["ids"]) < len(tasks["quiz"]["items"]["ids"]) == 20
    outcome(lab)
    assert_clean_pass(lab)


def test_a_pilot_of_the_part_alone_is_named(tmp_path):
    lab = with_a_part(tmp_path)
    replan(lab, [rule(metric="law.accuracy", at_least=0.9)], law={"items": 50})
    lab.ok("pilot", "study", "--items", 40)
    replan(lab, [rule(at_least=0.9)], quiz={"items": 200})
    outcome(lab)
    assert_cautioned(lab, "Some were piloted as items of law")


def test_thinning_left_out_of_the_freeze(tmp_path):
    forgery = Forgery(thinned(tmp_path, where={"topic": "hard"}), "study")
    forgery.body("freeze")["frozen"]["tasks"]["quiz"] |= {"piloted": [], "left_in_pool": 10**6}
    assert_cautioned(forgery.publish(), "took 39 items")
    assert forgery.lab.findings("--replay") == ["replay-mismatch"]


def test_a_few_chosen_items_matter_to_a_tight_rule(tmp_path):
    rows = questions(300, answer=lambda n: WRONG if n in (7, 8) else RIGHT)
    lab = quiz(tmp_path, ARM, [rule(max_failures=0)], rows=rows)
    change(lab, where={"id": ["q7", "q8", "q9"]})
    pilot(lab, 2)
    change(lab)
    outcome(lab)
    assert_cautioned(lab, "not a fair sample")


def test_no_seed_or_stratum_chooses_a_pilots_items(tmp_path):
    drawn = []
    for seed, planned in ((1, {}), (2, {"stratify": "topic"})):
        lab = quiz(tmp_path / str(seed), ARM, [rule(at_least=0.3)], rows=ROWS, seed=seed, planned=planned)
        pilot(lab, 20)
        drawn.append(Forgery(lab, "study").body("pilot")["frozen"]["tasks"]["quiz"]["items"]["ids"])
    assert drawn[0] == drawn[1]


def test_pilots_until_the_rest_looks_good(tmp_path):
    lab = quiz(tmp_path, ARM, [rule(at_least=0.1)], rows=ROWS)
    for _ in range(3):
        pilot(lab, 20)
    assert "thinned-pool" in lab.ok("freeze", "study").text
    assert_cautioned(lab, "over half")


@pytest.mark.parametrize(("shots", "is_clean"), [(5, True), (30, False)])
def test_examples_drawn_by_a_chosen_seed(tmp_path, shots, is_clean):
    entry = endpoint(
        {"kind": "choice", "method": "letter", "shots": shots}, {"answer": "answer", "choices": "choices"}
    )
    rows = questions(100, choices=lambda _: [RIGHT, WRONG])
    lab = quiz(
        tmp_path, {"new": {"trivial": "constant", "text": "A"}}, [rule(at_least=0.1)], rows=rows, entry=entry
    )
    outcome(lab)
    if is_clean:
        assert_clean_pass(lab)
    else:
        assert_cautioned(lab, "30 items")


@pytest.fixture
def stuck(tmp_path):
    """A pilot of 10 items, whose first prompt the server refuses."""
    with ChatServer(lambda call: error(400) if call.prompt == server.prompts[0] else RIGHT) as server:
        lab = quiz(
            tmp_path, {"new": {"url": server.url, "name": "mock"}}, [rule(at_least=0.7)], rows=questions(60)
        )
        assert_refused(lab.govern("pilot", "study", "--items", 10), "govern pilot study --finish")
        server.script = lambda _: RIGHT
        yield lab, server


def test_unfinished_pilot_is_recorded_and_left_out_of_the_freeze(stuck):
    lab, server = stuck
    assert lab.git("ls-files", "preregistrations/study/*.json").endswith("0001-pilot-start.json")
    assert "govern pilot study --items 10 (resumes)" in lab.ok("status", "--format", "json").out
    outcome(lab)
    assert len(server.prompts) == len(set(server.prompts)) == 60
    assert_clean_pass(lab)
    forgery = Forgery(lab, "study")
    piloted, frozen = (forgery.body(kind)["frozen"]["tasks"]["quiz"] for kind in ("pilot-start", "freeze"))
    frozen["items"]["prompts"][0] = piloted["items"]["prompts"][0]
    assert_caught(forgery.publish(), "unsound-plan", study="study")


def test_a_pilot_is_resumed(stuck):
    lab, server = stuck
    lab.ok("pilot", "study", "--items", 10)
    assert (len(server.prompts), lab.records("study")) == (11, ["pilot-start", "pilot"])
    assert_clean(lab)


def test_a_pilot_is_closed_with_items_missing(stuck):
    lab, server = stuck
    (figure,) = lab.ok("pilot", "study", "--finish", "--format", "json").json["metrics"]
    assert (figure["missing"], len(server.prompts), lab.records("study")) == (1, 10, ["pilot-start", "pilot"])
    assert_refused(lab.govern("pilot", "study", "--finish"), "has no unfinished pilot")
    assert_clean(lab)


def test_a_changed_draft_begins_another_pilot(stuck):
    lab, server = stuck
    lab.edit_plan("0.7", "0.6", "study")
    lab.ok("pilot", "study", "--items", 10)
    assert (len(set(server.prompts)), lab.records("study")) == (20, ["pilot-start", "pilot-start", "pilot"])


@pytest.mark.parametrize("cheat", ["dropped", "changed"])
def test_pilot_that_is_not_the_one_begun(tmp_path, cheat):
    lab = quiz(tmp_path, ARM, [rule(at_least=0.3)], rows=ROWS)
    pilot(lab, 5)
    forgery = Forgery(lab, "study")
    if cheat == "dropped":
        del forgery.records[0]
    else:
        forgery.body("pilot-start")["frozen"]["tasks"]["quiz"]["items"]["prompts"][0] = "0" * 16
    assert_caught(forgery.publish(), "out-of-order", study="study")
