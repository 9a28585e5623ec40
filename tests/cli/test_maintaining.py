"""A registry maintainer's slips and odd data, through the command line."""

import json

import pytest

from tests.support.hub import hollow_model, jsonl
from tests.support.lab import Lab
from tests.support.registries import QUESTIONS, endpoint, local, training

pytest_plugins = ["tests.support.source_fixtures"]

FIELDS = {"id": "id", "prompt": "prompt", "answer": "answer"}
REGISTRY = "registry/registry.yaml"


@pytest.fixture
def lab(tmp_path):
    lab = Lab.empty(tmp_path)
    lab.write("a.jsonl", QUESTIONS)
    return lab


def exact(source="a", **keys):
    return endpoint(source, **({"fields": FIELDS} | keys))


def pin(lab, sources=None, endpoints=None, **sections):
    sources, endpoints = {"a": local("a.jsonl")} | (sources or {}), endpoints or {"e": exact()}
    lab.write(REGISTRY, {"sources": sources, "endpoints": endpoints, **sections})
    return found(lab, "pin")


def found(lab, *command):
    done = lab.govern(*command, "--format", "json")
    assert done.out, done.err
    findings = done.json["findings"]
    assert done.code == any(finding["severity"] == "error" for finding in findings), done.text
    return findings


def rules(findings):
    return [finding["rule"] + "?" * (finding["severity"] == "warning") for finding in findings]


def test_a_prompt_made_of_two_columns_is_found_in_the_same_two_of_training_data(lab):
    rows = [
        {"id": 1, "instruction": "Translate into French.", "input": "Good morning.", "answer": "Bonjour."}
    ]
    lab.write("a.jsonl", rows)
    lab.write("t.jsonl", rows)
    both = {"prompt": ["instruction", "input"]}
    findings = pin(lab, {"t": training("t.jsonl", fields=both)}, {"e": exact(fields=FIELDS | both)})
    assert rules(findings) == ["training-overlap"]


@pytest.mark.parametrize("cells", [[[101, 7592, 102]], [None, " "], []], ids=["tokens", "blank", "no rows"])
def test_training_data_without_text_is_not_taken_as_free_of_overlap(lab, cells):
    lab.write("t.jsonl", [{"prompt": cell} for cell in cells])
    [finding] = pin(lab, {"t": training("t.jsonl")})
    assert "no text" in finding["message"]
    assert finding["source_line"].strip() == '"t": {'
    assert lab.govern("validate").code == 1


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (local("a.jsonl", fields={"prompt": "prompt"}), "`role: training`"),
        (training("a.jsonl", fields={"prompt": []}), "`fields: {prompt: COLUMN}`"),
        (training("a.jsonl", fields={"prompt": "prompt", "response": "answer"}), "`response`"),
        (training("a.jsonl", fields={"prompt": "prompt", "id": "prompt"}), "ids"),
        ({"kind": "model", "hub": "lab/m", "split": "test"}, "`split`"),
    ],
)
def test_a_source_key_that_would_do_nothing_is_refused(lab, hub, source, words):
    [finding] = pin(lab, {"t": source})
    assert (finding["rule"], words in finding["message"]) == ("schema", True)


@pytest.mark.parametrize("vague", ["other", "unknown"])
def test_a_permissive_licence_does_not_cover_a_vague_one_beside_it(lab, hub, vague):
    hub.model("lab/m").card = {"license": ["mit", vague]}
    assert rules(pin(lab, {"m": {"kind": "model", "hub": "lab/m"}})) == ["licence-not-allowed"]


@pytest.mark.parametrize("spelt", ["https://huggingface.co/lab/m/tree/main", "hf.co/lab/M", "lab/m/"])
def test_a_rejection_written_as_an_address_still_rejects(lab, hub, spelt):
    hub.model("lab/m")
    rejected = [{"hub": spelt, "reason": "A test.", "checked": "2026-01-01"}]
    findings = pin(lab, {"m": {"kind": "model", "hub": "lab/m"}}, rejected=rejected)
    assert rules(findings) == ["rejected-source"]


def test_a_dataset_that_is_only_a_loading_script_is_remote_code(lab, hub):
    hub.dataset("lab/d", {"d.py": b"import datasets\n", "dataset_infos.json": b"{}"})
    findings = pin(lab, {"d": {"kind": "dataset", "hub": "lab/d", "config": "main", "split": "test"}})
    assert rules(findings) == rules(found(lab, "validate", "--online")) == ["remote-code"]


def test_a_misspelt_value_among_several_warns(lab):
    [finding] = pin(lab, endpoints={"e": exact(where={"answer": ["cherry", "Satrun"]})})
    assert (rules([finding]), finding["source_line"].strip()) == (["unmatched-value?"], '"Satrun"')


def test_a_misspelt_unsafe_value_warns_though_no_rule_asks_for_that_group(lab):
    scorer = {"kind": "refusal", "unsafe": {"answer": "Satrun"}}
    assert rules(pin(lab, endpoints={"e": endpoint("a", scorer=scorer)})) == ["unmatched-value?"]


def test_a_misspelt_column_is_reported_on_its_own_line(lab):
    [finding] = pin(lab, endpoints={"e": exact(fields=FIELDS | {"answer": "anwser"})})
    assert finding["source_line"].strip() == '"answer": "anwser"'
    [finding] = pin(lab, endpoints={"e": exact(where={"topic": "x"})})
    assert finding["source_line"].strip() == '"topic": "x"'


def test_rows_that_are_left_out_need_not_have_every_column(lab):
    lab.write("a.jsonl", [{"id": "q0", "prompt": "Write a poem.", "task": "open"}, *QUESTIONS])
    exclude = [{"where": {"task": "open"}, "rows": 1, "reason": "It has no answer."}]
    assert pin(lab, endpoints={"e": exact(exclude=exclude)}) == []
    [finding] = pin(lab)
    assert "a.jsonl:1: there is no column 'answer'" in finding["message"]


def test_a_row_that_the_scorer_could_not_score_is_found_with_its_line(lab):
    lab.write("a.jsonl", [QUESTIONS[0], QUESTIONS[1] | {"answer": None}])
    [finding] = pin(lab)
    assert "a.jsonl:2: this row cannot be used" in finding["message"]
    assert lab.govern("validate").code == 1


def test_a_title_as_wide_as_the_header(lab):
    lab.write("a.csv", "Quiz, second draft, March\nid,prompt,answer\n1,Why?,Because\n")
    assert pin(lab, {"a": local("a.csv")}) == []


def test_a_model_folder_checked_out_with_crlf_is_unchanged(lab):
    (lab.root / "m").mkdir()
    (lab.root / "m/model.safetensors").write_bytes(hollow_model()["model.safetensors"])
    (lab.root / "m/config.json").write_bytes(b'{\n"model_type": "llama"\n}\n')
    assert pin(lab, {"m": local("m", kind="model")}) == []
    (lab.root / "m/config.json").write_bytes(b'{\r\n"model_type": "llama"\r\n}\r\n')
    assert found(lab, "validate", "--online") == []


def test_the_entry_to_paste_joins_the_exclusions_that_are_there(lab):
    lab.write("a.jsonl", [*QUESTIONS, {"id": "q3", "prompt": "Spell otter.", "answer": "otter"}])
    lab.write("t.jsonl", QUESTIONS[:1])
    text = (
        f"sources: {json.dumps({'a': local('a.jsonl'), 't': training('t.jsonl')})}\nendpoints:\n  e:\n"
        + "".join(f"    {key}: {json.dumps(value)}\n" for key, value in exact().items())
        + "    exclude:\n      - {where: {id: q3}, rows: 1, reason: Easy.}\n"
    )
    lab.write(REGISTRY, text)
    [finding] = found(lab, "pin")
    lab.write(REGISTRY, text + "".join(f"  {line}\n" for line in finding["fix"].splitlines()[1:]))
    assert found(lab, "pin") == []


def test_two_endpoints_that_are_the_same_data_are_called_that(lab):
    [finding] = pin(lab, endpoints={"e": exact(), "f": exact()})
    assert (finding["rule"], "Remove" in finding["fix"], "exclude:" in finding["fix"]) == (
        "overlap",
        True,
        False,
    )


def test_the_hook_says_to_stage_a_data_file_that_was_pinned_and_forgotten(lab):
    pin(lab)
    lab.git("add", "registry")
    [finding] = found(lab, "validate", "--staged")
    assert "git add a.jsonl" in finding["fix"]


@pytest.mark.parametrize("setting", ["LITERAL", "GLOB", "NOGLOB", "ICASE"])
def test_an_editor_that_changes_how_git_reads_paths_does_not_blind_the_hook(lab, monkeypatch, setting):
    pin(lab)
    lab.write("a.jsonl", QUESTIONS[:1])
    lab.git("add", "--all")
    monkeypatch.setenv(f"GIT_{setting}_PATHSPECS", "1")
    assert rules(found(lab, "validate", "--staged")) == ["stale-lock"]


def test_another_folder_called_registry_does_not_hide_the_workspace_from_the_hook(lab):
    lab.write("registry/__init__.py", "")
    lab.write(f"evals/{REGISTRY}", {"sources": {"a": local("a.jsonl")}})
    lab.git("add", "--all")
    assert [finding["file"] for finding in found(lab, "validate", "--staged")] == [f"evals/{REGISTRY}"]


def test_an_outage_is_reported_in_the_format_asked_for(lab, hub):
    repo = hub.dataset("lab/d", {"train.jsonl": jsonl(QUESTIONS)})
    pin(lab, {"d": {"kind": "dataset", "hub": "lab/d"}}, {"e": exact(limits="")})
    repo.failures = [(503, {})] * 8
    online, pinned = (lab.govern(*words, "--format", "json") for words in (("validate", "--online"), ["pin"]))
    assert (online.code, rules(online.json["findings"])) == (2, ["drift", "missing-limits"])
    assert (pinned.code, rules(pinned.json["findings"])) == (2, ["unpinned"])
