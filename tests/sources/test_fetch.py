import pytest

from govern.core.errors import GovernError
from govern.sources.fetch import fetch
from tests.support.hub import hollow_model, jsonl, safetensors
from tests.support.registries import QUESTIONS, local

pytest_plugins = ["tests.support.source_fixtures"]

REMOTE = {"s": {"kind": "dataset", "hub": "lab/questions"}}


def fetched(bench):
    contents = bench.contents
    return fetch(bench.root, "s", contents.registry.sources["s"], contents.lock.sources["s"])


def local_model(bench, files):
    (bench.root / "model").mkdir()
    for name, content in files.items():
        (bench.root / "model" / name).write_bytes(content)
    return bench.register({"s": local("model", kind="model")})


def test_a_changed_answer_is_refused_with_both_digests(bench):
    lock = bench.register({"s": local(bench.data("q.jsonl", QUESTIONS))}).pinned()
    bench.data("q.jsonl", [QUESTIONS[0], QUESTIONS[1] | {"answer": "Mars"}])
    expected = lock.sources["s"].files["q.jsonl"]
    with pytest.raises(GovernError, match=f"expected SHA-256 {expected}, found SHA-256 [0-9a-f]{{64}}"):
        fetched(bench)


def test_a_checkout_with_crlf_is_the_same_source(bench):
    bench.register({"s": local(bench.data("q.csv", "id,prompt\n1,Hi\n"))}).pinned()
    bench.data("q.csv", "id,prompt\r\n1,Hi\r\n")
    assert fetched(bench).files == {"q.csv": bench.root.resolve() / "q.csv"}


def test_a_cached_revision_never_stands_in_for_the_pinned_one(bench, hub, tmp_path, monkeypatch):
    repo = hub.dataset("lab/questions", {"train.jsonl": jsonl(QUESTIONS)})
    cached = repo.head
    bench.register(REMOTE).pinned()
    wanted = repo.commit({"train.jsonl": jsonl(QUESTIONS[:1])})
    bench.register({"s": REMOTE["s"] | {"revision": wanted}})
    with pytest.raises(GovernError, match=f"expected revision {cached}, found {wanted}"):
        fetched(bench)
    with monkeypatch.context() as colleague:
        colleague.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "elsewhere"))
        bench.pinned()
    del repo.commits[wanted]
    with pytest.raises(GovernError, match=f"at revision {wanted} could not be fetched"):
        fetched(bench)


def test_cached_files_need_no_request_but_are_hashed(bench, hub):
    hub.dataset("lab/questions", {"train.jsonl": jsonl(QUESTIONS)})
    lock = bench.register(REMOTE).pinned()
    hub.requests.clear()
    path = fetched(bench).files["train.jsonl"]
    assert hub.requests == []
    path.resolve().chmod(0o644)
    path.write_bytes(jsonl(QUESTIONS[:1]))
    with pytest.raises(GovernError, match="is not what was pinned"):
        fetched(bench)
    assert bench.pinned() == lock
    assert fetched(bench).files["train.jsonl"].read_bytes() == jsonl(QUESTIONS)


def test_weights_that_the_hub_describes_are_downloaded_only_when_needed(bench, hub):
    repo = hub.model("lab/model", parameters=12)
    bench.register({"s": {"kind": "model", "hub": "lab/model"}}).pinned()
    assert not any(path.endswith(".safetensors") for path in hub.downloads())
    repo.commit(hollow_model() | {"model.safetensors": safetensors(4, 3)}, repo.head)
    with pytest.raises(GovernError, match=r"model.safetensors: expected SHA-256"):
        fetched(bench)


def test_a_models_folder_holds_only_what_was_hashed(bench):
    local_model(bench, hollow_model() | {"pytorch_model.bin": b"pickle", "modeling.py": b""}).pinned()
    folder = fetched(bench).folder
    (folder / "generation_config.json").write_text("{}")
    assert sorted(path.name for path in fetched(bench).folder.iterdir()) == [
        "config.json",
        "model.safetensors",
    ]


def test_a_settings_file_added_to_a_local_model_is_a_change(bench):
    local_model(bench, hollow_model()).pinned()
    bench.data("model/chat_template.jinja", "{{ messages }}")
    with pytest.raises(GovernError, match=r"chat_template.jinja: expected no such file"):
        fetched(bench)


def test_shards_are_all_hashed_and_counted(bench):
    index = b'{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}'
    shards = {"1.safetensors": safetensors(2, 3), "2.safetensors": safetensors(5)}
    files = {"config.json": b"{}", "model.safetensors.index.json": index} | shards
    facts = local_model(bench, files).pinned().sources["s"]
    assert (facts.parameters, set(facts.files)) == (11, set(files))


def test_weights_cut_short_are_not_pinned(bench):
    [finding] = local_model(bench, hollow_model() | {"model.safetensors": safetensors(9)[:-1]}).pin()
    assert "not a whole safetensors file" in finding.message


@pytest.mark.parametrize(
    "files", [hollow_model(auto_map={"AutoModel": "a.B"}), {"config.json": b"{}", "pytorch_model.bin": b""}]
)
def test_a_model_that_would_run_code_is_not_fetched(bench, files):
    assert local_model(bench, files).pinned().sources["s"].remote_code
    with pytest.raises(GovernError, match="needs its own code"):
        fetched(bench)


def test_a_path_outside_the_repository_must_be_private(bench):
    path = bench.data("../outside.jsonl", QUESTIONS)
    [finding] = bench.register({"s": local(path)}).pin()
    assert "no clone would have it" in finding.message
    assert bench.register({"s": local(path, private=True)}).pinned().sources["s"].rows == 2
