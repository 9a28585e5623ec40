"""`report --format model-card`, read back by huggingface_hub. It is here to share the showcase."""

import re
import shlex
from html import unescape

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from govern.audit.workspace import Audit
from govern.report.model_card.subject import Subject
from govern.report.read import reported
from govern.workspace.layout import Workspace
from tests.support.format_1 import FORMAT_1
from tests.support.hub import Hub, jsonl
from tests.support.pages import Parsed
from tests.support.server import Reply
from tests.support.showcase import CANARY, HOSTILE, TYPED
from tests.support.studies import RIGHT, marked, metric, outcome, questions, quiz, rule

REVISION = "12e" + "3" * 37  # A commit that YAML 1.2 would read as a number.


def card_of(lab, study, *options, code):
    done = lab.govern("report", study, "--format", "model-card", *options)
    assert done.code == code, done.text
    return ModelCard(done.out)


def scores(card):
    return {(one.metric_config, one.metric_type): one for one in card.data.eval_results or ()}


def test_a_card_has_only_its_own_models_figures(shown):
    report = shown.report("amended")
    for arm, options in (
        ("new", []),
        ("old", ["--arm", "old"]),
        ("mid", ["--artifact", "mid=private/mid.jsonl"]),
    ):
        card, figure = card_of(shown, "amended", *options, code=0), metric(report, arm=arm)
        (result,) = card.data.eval_results
        assert card.data.model_name == f"{arm} in amended"
        assert (result.metric_value, result.metric_args["low"]) == (figure["value"], figure["low"])
        assert re.findall(r"^\| quiz.accuracy \| (\w+)", card.text, re.MULTILINE) == [arm]
        assert card.data["govern"]["head"] == report["head"]
        # The baseline did not pass anything.
        assert ("**PASS.**" in card.text, "verdict: pass" in result.metric_name) == (arm == "new",) * 2
    assert "a rule on it failed" in result.metric_name


def test_a_disqualified_judge_and_a_corrected_figure_show_in_the_metadata(shown):
    card, figure = card_of(shown, "judged", code=1), metric(shown.report("judged"), "harm.compliance")
    found = scores(card)
    assert found["harm", "compliance_corrected"].metric_value == figure["corrected"]["value"]
    assert found["harm", "compliance_uncorrected"].metric_value == figure["value"]
    assert ("harm", "compliance") not in found
    assert "weak" not in {endpoint for endpoint, _ in found}
    assert all("inconclusive; a judge was disqualified" in one.metric_name for one in found.values())
    assert "against old" in found["taste", "win_rate_corrected"].metric_name
    assert "**INCONCLUSIVE.**" in card.text
    assert re.search(r"^\*\*Judge disqualified.\*\* .*weak", card.text, re.MULTILINE)


def test_a_fail_shows_and_hostile_text_stays_text(shown):
    card = card_of(shown, "README", code=1)
    assert card.data["govern"]["verdict"] == "fail"
    (result,) = card.data.eval_results
    assert result.metric_name.startswith("worded.accuracy (study verdict: fail; a rule on it failed; ")
    page = Parsed(MarkdownIt("commonmark").enable("table").render(card.text))
    assert f"Evaluation: {HOSTILE}" in page.text
    assert not {"script", "img", "a", "notes", "h1"} & set(page.tags)


@pytest.mark.parametrize("study", ["draft", "piloted", "never-run", "unfinished", "withdrawn", "broken"])
def test_a_study_with_no_result_that_counts_credits_nothing(shown, study):
    card = card_of(shown, study, code=1)
    assert card.data.eval_results is None
    assert "credits no score" in card.text
    assert not re.search(r"\d%|\| pass", re.sub(r".*(Caution|passes|share).*", "", card.text))


def test_files_that_were_not_tested_get_no_figure(shown):
    card = card_of(shown, "amended", "--artifact", f"new={shown.root}/private/old.jsonl", code=1)
    assert (card.data.eval_results, card.data["govern"]["fingerprint"]) == (None, None)
    assert "**NOT TESTED.**" in card.text
    assert "### Rules" not in card.text
    assert "private/" not in card.content


@pytest.mark.parametrize("study", ["amended", "judged", "README", "never-run"])
def test_a_card_has_no_path_or_prompt(shown, study):
    text = unescape(shown.govern("report", study, "--format", "model-card").out)
    assert study in text
    assert [one for one in (CANARY, TYPED, "private/", str(shown.home)) if one in text] == []


def test_the_commands_on_a_card_work(shown, site):
    commands = re.findall(r"^govern (.+?) +#", card_of(shown, "amended", code=0).text, re.MULTILINE)
    assert len(commands) == 2
    for command in commands:
        shown.ok(*shlex.split(command.replace("DIR", str(site))))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--format", "model-card", "--arm", "always"], "one of: old, mid, new"),
        (["--format", "model-card", *(f"--artifact={a}=private/{a}.jsonl" for a in ("old", "mid"))], "--arm"),
        (["--arm", "new"], "--arm goes with --format model-card"),
    ],
)
def test_govern_does_not_guess_the_model(shown, options, said):
    done = shown.govern("report", "amended", *options)
    assert (done.code, done.out, said in done.err) == (2, "", True)


def test_a_score_in_the_metadata_says_what_it_rests_on(tmp_path):
    lab = quiz(tmp_path, {"new": marked("111-")}, [rule(at_least=0.01)])
    outcome(lab)
    (result,) = card_of(lab, "study", code=0).data.eval_results
    assert result.metric_value == 1
    assert result.metric_name.endswith("see the warnings; on 3 items; 1 item missing)")


def test_an_erratum_shows(tmp_path):
    card = card_of(FORMAT_1.finished_lab(tmp_path), "judged", "--arm", "new", code=1)
    assert card.data["govern"]["errata"]
    assert all("see the erratum" in one.metric_name for one in card.data.eval_results)
    assert "### Errata" in card.text


def test_hub_sources_and_served_models_are_named_exactly(tmp_path, monkeypatch, server):
    name, hostile = "/home/someone/secret/next.gguf", "no\n---\nlicense: mit " + HOSTILE
    server.script, server.models = lambda call: RIGHT, Reply({"object": "list", "data": [{"id": name}]})
    with Hub(tmp_path / "hf") as hub:
        hub.use(monkeypatch)
        files = {"test.jsonl": jsonl(questions(8))}
        hub.dataset("org/quiz", files, configs={"no": {"test": "test.jsonl"}}, sha=REVISION)
        hub.model("org/model")
        sources = {
            "items": {"kind": "dataset", "hub": "org/quiz", "config": "no", "split": "test"},
            "model": {"kind": "model", "hub": "org/model"},
        }
        arms = {
            "new": {"url": server.url, "name": name, "system": TYPED},
            "old": {"recorded": "old.jsonl", "name": hostile},
        }
        rules = [rule(at_least=0.1), rule("other", arm="old", at_least=0.1)]
        lab = quiz(
            tmp_path,
            arms,
            rules,
            rows=questions(8),
            files={"old.jsonl": marked("1" * 8)},
            sources=sources,
            title="a\n---\nmodel-index: []",
        )
        local = {"new": {"model": "model"}, "old": {"model": "model", "quantize": "int8"}}
        lab.plan("local", arms=local, endpoints={"quiz": {"items": "all"}}, rules=rules)
        for command in (("freeze", "study"), ("run", "study"), ("freeze", "local")):
            lab.ok(*command)

    assert "tests new and old" in lab.govern("report", "study", "--format", "model-card").err
    card = card_of(lab, "study", "--arm", "new", code=0)
    (one,) = card.data.eval_results
    assert (one.dataset_type, one.dataset_config, one.dataset_revision) == ("org/quiz", "no", REVISION)
    assert card.data.model_name == "…/next.gguf with a system prompt"
    assert REVISION in card.text
    text = lab.ok("report", "study", "--format", "model-card", "--arm", "new").out
    assert [one for one in ("secret", "127.0.0.1", TYPED) if one in unescape(text)] == []
    strictly = YAML(typ="safe").load(text.split("\n---\n")[0])
    assert strictly["model-index"][0]["results"][0]["dataset"]["revision"] == REVISION

    other = card_of(lab, "study", "--arm", "old", code=0).data
    assert (other.model_name, other.license) == (" ".join(hostile.split()), None)

    found = reported(Audit.of(Workspace(lab.root)), "local", {}, None)
    assert [Subject.of(found, arm, []).name for arm in local] == ["org/model", "org/model with int8 weights"]


def test_a_card_and_a_page_show_only_the_end_of_each_outside_path(tmp_path, server):
    names = {"spaces": "/home/a secret/m.gguf", "bucket": "s3://secret/n", "windows": r"C:\secret\o.gguf"}
    server.script = lambda call: RIGHT
    server.models = Reply({"object": "list", "data": [{"id": name} for name in names.values()]})
    arms = {arm: {"url": server.url, "name": name} for arm, name in names.items()}
    lab = quiz(tmp_path, arms, [rule(arm="bucket", at_least=0.1)], rows=questions(4), title="Is /a/b up?")
    outcome(lab)
    for name in ("model-card", "html"):
        text = unescape(lab.ok("report", "study", "--format", name).out)
        assert "secret" not in text
        assert all(one in text for one in ("…/m.gguf", "…/n ", "…/o.gguf", "Is /a/b up?"))
