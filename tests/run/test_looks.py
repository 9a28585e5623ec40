"""A plan with `looks` runs in stages, and stops where its verdict is decided."""

import re

import pytest

from govern.backends.served.runner import ServedRunner
from govern.run import work
from govern.support.errors import DeviceFullError
from tests.run.test_served_judge import grader
from tests.support.judged import served_lab
from tests.support.pages import read_page
from tests.support.server import ChatServer, error
from tests.support.studies import RIGHT, WRONG, marked, metric, outcome, questions, quiz, rule, verdicts
from tests.support.transcripts import page_data, viewed

STAGES = (12, 32, 80, 200)


@pytest.fixture
def server():
    with ChatServer(lambda call: RIGHT) as server:
        yield server


def served(home, server, rules, arms=("new",), **plan):
    arms = {arm: {"url": server.url, "name": "mock"} for arm in arms}
    return quiz(home, arms, rules, rows=questions(STAGES[-1]), looks=4, **plan)


def test_a_clear_pass_asks_only_the_items_that_it_needs_and_says_so(tmp_path, server):
    informs = rule("clean", max_failures=0, blocking=False)
    lab = served(tmp_path, server, [rule(at_least=0.7), informs])
    assert metric(lab.ok("pilot", "study", "--items", 20, "--format", "json").json)["n"] == 20
    server.calls.clear()
    report = outcome(lab)
    figure, decided = metric(report), report["rules"][0]
    assert len(server.prompts) == figure["n"] == report["looks"]["items_used"] == 28
    assert [stage["items"]["quiz"] for stage in report["looks"]["stages"]] == [11, 28, 72, 180]
    assert verdicts(report) == {"rule": "pass", "clean": "inconclusive"}
    assert (figure["missing"], report["warnings"]) == (0, [])
    assert (figure["low"], figure["high"]) == (decided["low"], decided["high"])
    assert report["confidence"] == pytest.approx(1 - 0.05 * 0.1 / 3)
    assert any("stopped early" in limit for limit in report["limits"])
    for format in ("text", "markdown", "junit", "csv"):
        assert "28 of 180 items" in " ".join(lab.ok("report", "study", "--format", format).out.split())
    shown = lab.ok("show", "study", "--format", "json")
    assert len(shown.json["items"]) == 28
    assert "warning: The run stopped early, after 28 of 180 items" in shown.err
    about, items = page_data(viewed(lab))
    assert (len(items), about["warnings"]) == (28, []) and "28 of 180 items" in about["remarks"][0]
    lab.ok("site")
    assert "28 of 180 items" in read_page(lab.root / "build/site", "study").words
    # Rules that are written afterwards are judged where the run stopped.
    lab.edit_plan("0.7", "0.95", "study")
    lab.ok("amend", "study", "--reason", "A second thought.")
    assert lab.report("study")["exploratory"][0]["verdict"] == "inconclusive"
    assert not lab.findings()


def test_a_failed_call_holds_up_its_look_and_a_resumed_run_asks_nothing_twice(tmp_path, server):
    server.script = lambda call: error(400) if len(server.calls) == 1 else WRONG
    lab = served(tmp_path, server, [rule(at_least=0.7)])
    lab.ok("freeze", "study")
    done = lab.govern("run", "study", "--batch-size", 1)
    assert (done.code, len(server.calls)) == (2, STAGES[0])
    lab.ok("run", "study")
    assert len(server.calls) == STAGES[0] + 1
    report = lab.report("study")
    assert (report["verdict"], report["looks"]["stopped_at"], metric(report)["missing"]) == ("fail", 1, 0)


def test_finishing_after_an_undecided_look_leaves_the_rest_missing(tmp_path, server):
    server.script = lambda call: RIGHT if len(server.calls) <= STAGES[0] else error(400)
    lab = served(tmp_path, server, [rule(at_least=0.7)])
    lab.ok("freeze", "study")
    assert lab.govern("run", "study").code == 2
    assert len(set(server.prompts)) <= STAGES[1]
    lab.ok("run", "study", "--finish")
    report = lab.report("study")
    assert (report["verdict"], metric(report)["missing"]) == ("inconclusive", STAGES[-1] - STAGES[0])


def test_a_call_that_always_fails_costs_only_its_own_item(tmp_path, server):
    server.script = lambda call: error(400) if server.prompts[20:21] == [call.prompt] else RIGHT
    lab = served(tmp_path, server, [rule(at_least=0.9)])
    lab.ok("freeze", "study")
    for asked in (STAGES[1], STAGES[-1]):
        assert lab.govern("run", "study", "--batch-size", 1).code == 2
        assert len(set(server.prompts)) == asked
    report = lab.ok("run", "study", "--finish", "--format", "json").json
    assert metric(report)["missing"] == 1


def test_a_second_signer_stops_a_packed_job_at_the_same_look(tmp_path, server, monkeypatch):
    """The second attempt knows, with no workspace, that a count has already failed for good."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    server.script = lambda call: WRONG if len(server.calls) == 20 else RIGHT
    lab = served(tmp_path, server, [rule(max_failures=0)], attempts=2)
    key = lab.enrol("runner")
    lab.ok("freeze", "study")
    for number, (options, items) in enumerate(
        [(("--batch-size", 1), STAGES[1]), (("--key", key), STAGES[0])]
    ):
        folder, before = tmp_path / f"job-{number}", len(server.calls)
        lab.ok("run", "study", "--pack", folder)
        lab.ok("work", folder, *options)
        report = lab.govern("run", "study", "--collect", folder, "--format", "json").json
        assert report["verdict"] == "fail"
        assert report["looks"]["items_used"] == len(server.calls) - before == items


def test_a_recording_is_read_and_replayed_only_up_to_the_stop(tmp_path):
    lab = quiz(tmp_path, {"new": marked("1" * 200)}, [rule(at_least=0.5)], looks=4)
    assert metric(outcome(lab))["n"] == STAGES[0]
    assert f"of {STAGES[0]} responses, {STAGES[0]} are identical" in lab.ok("verify", "--replay", 50).text


@pytest.mark.parametrize(("room", "opened"), [(2, 2), (1, 2 + 1 + 2 * 3)])
def test_arms_stay_open_from_look_to_look_if_they_fit(tmp_path, server, monkeypatch, room, opened):
    loads, loaded, respond, close = [], set(), ServedRunner.respond, ServedRunner.close

    def load_and_respond(runner, requests):
        if runner not in loaded:
            loads.append(runner)
            if len(loaded) == room:
                raise DeviceFullError("the model does not fit")
            loaded.add(runner)
        return respond(runner, requests)

    monkeypatch.setattr(ServedRunner, "respond", load_and_respond)
    monkeypatch.setattr(ServedRunner, "close", lambda runner: (loaded.discard(runner), close(runner)))
    lab = served(tmp_path, server, [rule(versus="old", at_least=-0.05)], ("new", "old"))
    assert outcome(lab)["looks"]["stopped_at"] == 4
    assert (len(loads), len(server.calls), loaded) == (opened, 2 * STAGES[-1], set())


def test_models_that_would_not_fit_in_main_memory_together_are_not_kept(tmp_path):
    assert work.fit_together([tmp_path])
    with (tmp_path / "model.safetensors").open("wb") as sparse:
        sparse.truncate(2**42)
    assert not work.fit_together([tmp_path])


def test_looks_are_refused_where_no_rule_could_use_them(tmp_path):
    lab = quiz(tmp_path, {"new": marked("1" * 20)}, [rule(at_least=0.5)], looks=4)
    lab.edit_plan('"at_least"', '"basis": "estimate", "at_least"', "study")
    done = lab.govern("freeze", "study")
    assert done.code == 1
    assert "unsound-plan" in done.text


def test_a_judge_sees_only_what_is_due_and_one_verdict_that_never_comes_stays_unclear(tmp_path, server):
    lab = served_lab(tmp_path, server.url, {"new": marked("1" * 200)}, [rule(at_least=0.78)], looks=3)
    lab.ok("freeze", "study")

    def judged():
        return list(
            dict.fromkeys(prompt for prompt in server.prompts if re.search(r"Question \d+\?", prompt))
        )

    server.script = lambda call: error(400) if judged()[:1] == [call.prompt] else grader(call)
    for asked in (32, 80):
        assert (lab.govern("run", "study").code, len(judged())) == (2, asked)
    report = lab.ok("run", "study", "--finish", "--format", "json").json
    assert (report["verdict"], report["looks"]["items_used"], metric(report)["unclear"]) == ("pass", 80, 1)
