import pytest

from govern.checks.validate import validate
from govern.sources.entries import comparison_entry
from govern.support.errors import FindingsError, InvalidError
from tests.support.hub import hollow_model, jsonl
from tests.support.registries import QUESTIONS, endpoint, local, training

pytest_plugins = ["tests.support.source_fixtures"]

ROWS = {"train.jsonl": jsonl(QUESTIONS)}


def on_hub(name, kind="dataset", **keys):
    return {"kind": kind, "hub": f"lab/{name}", **keys}


def rules(bench):
    return [finding.rule for finding in validate(bench.workspace)]


def is_compared(bench):
    contents = bench.contents
    return contents.lock.compared == comparison_entry(contents.registry, contents.lock.sources)


def test_revisions_are_resolved_in_place_with_comments_kept(bench, hub):
    repo = hub.dataset("lab/a", ROWS, sha="abc1234" + "0f" * 16 + "a")
    first, second = repo.head, repo.commit(ROWS, branch="next")
    text = (
        "# Ours.\nsources:\n  a:\n    kind: dataset\n    hub: lab/a  # Why this one.\n{}"
        "  b: {{kind: dataset, hub: lab/a, revision: {}}}\n  c: {{kind: dataset, hub: lab/a, revision: {}}}\n"
    )
    bench.registry_file.write_text(text.format("", "next", "abc1234"))
    facts = bench.pinned().sources["b"]
    assert bench.registry_file.read_text() == text.format(f"    revision: {first}\n", second, first)
    assert (facts.revision, facts.gating, facts.licences, facts.rows) == (second, "open", ["MIT"], 2)


def test_unchanged_sources_keep_their_bytes_and_date(bench):
    sources = {name: local(bench.data(f"{name}.jsonl", QUESTIONS)) for name in "ab"}
    bench.register(sources, {"e": endpoint("a")}).pinned()
    bench.edit_lock(lambda lock: [facts.update(observed="2020-01-01") for facts in lock["sources"].values()])
    before = bench.lock_file.read_bytes()
    bench.pinned()
    assert bench.lock_file.read_bytes() == before
    bench.data("b.jsonl", QUESTIONS[:1])
    assert [facts.observed.year == 2020 for facts in bench.pinned().sources.values()] == [True, False]


def test_an_edited_or_damaged_lock_is_written_afresh(bench):
    lock = bench.register({"a": local(bench.data("a.jsonl", QUESTIONS))}, {"e": endpoint("a")}).pinned()
    bench.edit_lock(
        lambda edited: (edited["pools"]["e"].update(items=9), edited["sources"]["a"].update(rows=9))
    )
    assert bench.pinned() == lock
    bench.lock_file.write_text("{\n<<<<<<< HEAD")
    assert bench.pinned() == lock


def test_a_vanished_source_an_outage_and_a_sound_one_are_reported_together(bench, hub):
    repos = {name: hub.dataset(f"lab/{name}", ROWS) for name in ("gone", "down", "fine")}
    bench.register({"fine": on_hub("fine")}).pinned()
    bench.register({name: on_hub(name) for name in repos})
    before = bench.lock_file.read_bytes(), bench.registry_file.read_bytes()
    repos["gone"].failures, repos["down"].failures = [(401, {})], [(503, {})] * 4
    with pytest.raises(FindingsError, match="Read without trouble: fine") as raised:
        bench.pin()
    assert [finding.message for finding in raised.value.findings] == [
        "could not check source 'down': asking for lab/down, the Hub answered 503",
        "source 'gone': inaccessible (private, deleted or misspelt)",
    ]
    assert raised.value.exit_code == 2
    assert (bench.lock_file.read_bytes(), bench.registry_file.read_bytes()) == before


@pytest.mark.parametrize(("gated", "gating"), [("manual", "manual"), ("auto", "auto"), (False, "open")])
def test_readable_metadata_is_not_access(bench, hub, gated, gating):
    hub.dataset("lab/a", ROWS, licence=None, gated=gated)
    fields = {"prompt": "prompt", "answer": "answer"}
    lock = bench.register({"a": on_hub("a")}, {"e": endpoint("a", fields=fields)}).pinned()
    assert (lock.sources["a"].gating, lock.sources["a"].licences, lock.pools) == (gating, [], {})
    assert hub.downloads() == []
    assert set(rules(bench)) == ({"gated", "unlicensed"} if gated else {"unlicensed"})


def test_what_the_policy_cannot_accept_is_not_downloaded(bench, hub):
    hub.model("lab/huge", parameters=70_000_000_000)
    hub.model("lab/paid", licence="cc-by-nc-4.0")
    hub.model("lab/refused")
    sources = {name: on_hub(name, "model") for name in ("huge", "paid", "refused")}
    rejected = [{"hub": "lab/Refused", "reason": "A test.", "checked": "2026-01-01"}]
    policy = {"max_parameters": {"subject": "1.7B", "judge": "3B"}}
    lock = bench.register(sources, policy=policy, rejected=rejected).pinned()
    assert (lock.sources["huge"].parameters, lock.sources["paid"].licences) == (7e10, ["CC-BY-NC-4.0"])
    assert hub.downloads() == []
    assert rules(bench) == ["too-large", "licence-not-allowed", "rejected-source"]


def test_a_source_that_a_wider_policy_admits_must_be_read_first(bench, hub):
    hub.model("lab/m", parameters=7_000_000_000)
    bench.register({"m": on_hub("m", "model")}, policy={"max_parameters": {"subject": "1B"}}).pinned()
    bench.registry_file.write_text(bench.registry_file.read_text().replace("subject: 1B", "subject: 7B"))
    assert rules(bench) == ["stale-lock"]
    assert bench.pinned().sources["m"].files
    assert rules(bench) == []


def test_weights_behind_remote_code_are_not_downloaded(bench, hub):
    hub.model("lab/m", hollow_model(auto_map={"AutoModel": "a.B"}))
    assert bench.register({"m": on_hub("m", "model")}).pinned().sources["m"].remote_code
    assert [path.rpartition("/")[2] for path in hub.downloads()] == ["config.json"]


def test_a_mirror_without_digests_gives_the_same_lock(bench, hub):
    repo = hub.model("lab/m", parameters=12)
    lock = bench.register({"m": on_hub("m", "model")}).pinned()
    repo.digests, repo.parameters = False, None
    assert bench.pinned() == lock
    assert (lock.sources["m"].parameters, lock.sources["m"].architecture) == (12, "llama")


def test_an_adapter_names_its_base(bench, hub):
    settings, weights = b'{"base_model_name_or_path": "lab/base"}', hollow_model()["model.safetensors"]
    hub.model("lab/m", {"adapter_config.json": settings, "adapter_model.safetensors": weights})
    assert bench.register({"m": on_hub("m", "model")}).pinned().sources["m"].base_model == "lab/base"


def test_each_mistake_is_returned_at_its_entry_and_the_rest_is_pinned(bench, hub):
    hub.dataset("lab/a", ROWS)
    sources = {
        "branch": on_hub("a", revision="nope"),
        "file": local("nowhere.csv"),
        "id": {"kind": "model", "hub": "not an id"},
        "sound": local(bench.data("a.jsonl", QUESTIONS)),
    }
    endpoints = {"column": endpoint("sound", where={"nope": 1}), "sound": endpoint("sound")}
    findings = bench.register(sources, endpoints).pin()
    assert [finding.source_line.strip() for finding in findings] == ["branch:", "file:", "id:", "nope: 1"]
    lock = bench.contents.lock
    assert (list(lock.sources), list(lock.pools), lock.compared) == (["sound"], ["sound"], None)


def test_a_mistake_leaves_the_old_facts_in_place_and_stale(bench):
    sources = {"a": local(bench.data("a.jsonl", QUESTIONS))}
    lock = bench.register(sources, {"e": endpoint("a")}).pinned()
    assert bench.register(sources, {"e": endpoint("a", where={"nope": 1})}).pin()
    assert bench.contents.lock == lock
    assert "stale-lock" in rules(bench)


def test_a_registry_with_mistakes_is_not_pinned(bench):
    source = local(bench.data("a.jsonl", QUESTIONS))
    lock = bench.register({"a": source}).pinned()
    with pytest.raises(InvalidError):
        bench.register({"a": source | {"kidn": 1}}).pin()
    assert bench.contents.lock == lock


def test_an_absent_private_source_keeps_its_facts_until_they_are_needed_again(bench):
    path = bench.data("a.jsonl", QUESTIONS)
    sources = {"ours": local(bench.data("ours.jsonl", QUESTIONS), private=True), "a": local(path)}
    endpoints = {"ours": endpoint("ours"), "e": endpoint("a")}
    lock = bench.register(sources, endpoints).pinned()
    (bench.root / "ours.jsonl").unlink()
    assert bench.pinned() == lock
    [finding] = bench.register(sources, endpoints | {"new": endpoint("a")}).pin()
    assert "'ours' is not in this clone" in finding.message
    assert bench.contents.lock.pools["ours"] == lock.pools["ours"]
    assert not is_compared(bench)


def test_training_data_that_cannot_be_read_is_never_taken_as_compared(bench):
    sources = {"a": local(bench.data("a.jsonl", QUESTIONS))}
    sources["t"] = training(bench.data("t.jsonl", QUESTIONS))
    bench.register(sources, {"e": endpoint("a")}).pinned()
    sources["t"]["fields"] = {"prompt": "text"}
    [finding] = bench.register(sources, {"e": endpoint("a")}).pin()
    assert "no column 'text'" in finding.message
    assert not is_compared(bench)


def test_the_same_item_in_two_places(bench):
    prompts = {"e1": "Name a red fruit.", "e2": "Name a fish.", "e3": "Name a fish."}
    sources = {
        "test": local(bench.data("test.jsonl", [{"id": id, "prompt": text} for id, text in prompts.items()])),
        "train": training(bench.data("train.jsonl", [{"id": "t1", "prompt": "Name a red fruit."}])),
    }
    lock = bench.register(sources, {"e": endpoint("test")}).pinned()
    [overlap] = lock.overlaps
    assert (overlap.kind, overlap.ids, overlap.other_ids) == ("training-overlap", ["e1"], ["t1"])
    assert lock.pools["e"].duplicate_items == [["e2", "e3"]]


def test_training_overlap_counts_equal_contained_and_near_apart(bench):
    long = "Which of the moons of Jupiter has the most volcanoes?"
    prompts = ["Name a fish.", long, "List four large cold northern lakes", "Spell otter."]
    rows = ["name a FISH.", f"Human: {long} Assistant: Io, by far.", "List five large cold northern lakes"]
    sources = {
        "test": local(bench.data("test.jsonl", [{"id": n, "prompt": p} for n, p in enumerate(prompts)])),
        "train": training(bench.data("train.jsonl", [{"prompt": row} for row in rows])),
    }
    near, shared = bench.register(sources, {"e": endpoint("test")}).pinned().overlaps
    assert (shared.ids, shared.equal, shared.contained) == (["0", "1"], 1, 1)
    assert (near.kind, near.ids, near.other_ids) == ("near-overlap", ["2"], ["train.jsonl:3"])


def test_a_system_message_does_not_hide_an_overlap(bench):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": QUESTIONS[0]["prompt"]},
    ]
    sources = {
        "a": local(bench.data("a.jsonl", QUESTIONS)),
        "b": local(bench.data("b.jsonl", [{"id": "m", "prompt": messages}])),
    }
    [overlap] = bench.register(sources, {name: endpoint(name) for name in "ab"}).pinned().overlaps
    assert (overlap.kind, overlap.endpoint, overlap.ids, overlap.other_ids) == ("overlap", "a", ["q1"], ["m"])


def test_a_copy_of_the_prompt_is_not_named_as_a_subset(bench):
    rows = [{"id": n, "prompt": text, "copy": text} for n, text in enumerate(["Name a fish.", "Why?"] * 3)]
    sources = {"a": local(bench.data("a.jsonl", rows)), "b": local(bench.data("b.jsonl", rows[:1]))}
    [overlap] = bench.register(sources, {name: endpoint(name) for name in "ab"}).pinned().overlaps
    assert (overlap.ids, overlap.column) == (["0", "2", "4"], None)
    assert "fish" not in bench.lock_file.read_text()


@pytest.mark.model
def test_a_real_model_from_the_real_hub(bench):
    commit = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
    source = {"kind": "model", "hub": "HuggingFaceTB/SmolLM2-135M-Instruct", "revision": commit}
    facts = bench.register({"m": source}).pinned().sources["m"]
    assert (facts.gating, facts.licences, facts.parameters) == ("open", ["Apache-2.0"], 134_515_008)
    assert {"config.json", "model.safetensors", "tokenizer.json"} <= facts.files.keys()
    assert not any("onnx" in name for name in facts.files)


def test_solved_examples_from_a_gated_source_are_refused(bench, hub):
    hub.dataset("lab/a", ROWS)
    hub.dataset("lab/b", ROWS, gated="manual")
    entry = endpoint("a", fields={"prompt": "prompt", "answer": "answer"}, shots={"count": 1, "source": "b"})
    assert bench.register({"a": on_hub("a"), "b": on_hub("b")}, {"e": entry}).pinned().pools == {}
    assert rules(bench) == ["gated"]


def test_a_pasted_item_is_found_in_the_cached_data_without_a_request(bench, hub):
    hub.dataset("lab/a", ROWS)
    template = f"Question: {QUESTIONS[0]['prompt']}\nQuestion: {{prompt}}"
    entry = endpoint("a", fields={"prompt": "prompt", "answer": "answer"}, template=template)
    bench.register({"a": on_hub("a")}, {"e": entry}).pinned()
    before = hub.downloads()
    assert (rules(bench), hub.downloads()) == (["pasted-item"], before)
