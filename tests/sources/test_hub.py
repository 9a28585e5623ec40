import json
import subprocess
import sys
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from govern.core.errors import GovernError
from govern.core.format.registry import Source
from govern.sources.hub import ask
from govern.sources.licences import declared_licences
from govern.sources.splits import split_files
from govern.support.errors import InputError
from tests.support.hub import jsonl
from tests.support.registries import QUESTIONS

pytest_plugins = ["tests.support.source_fixtures"]

MODEL = Source(kind="model", hub="lab/model")


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("govern.sources.hub.time", SimpleNamespace(sleep=taken.append, time=time.time))
    return taken


def test_retry_after_is_obeyed_as_seconds_or_a_date(hub, pauses):
    date = formatdate(time.time() + 50, usegmt=True)
    hub.model("lab/model", failures=[(429, {"Retry-After": "7"}), (503, {"Retry-After": date}), (502, {})])
    assert ask(MODEL, None).gating == "open"
    assert pauses == [7, pytest.approx(40, abs=10), 0]


def test_the_hubs_own_rate_limit_is_waited_out(hub, pauses):
    spent, left = ({"RateLimit": f'"api";r={remaining};t=55'} for remaining in (0, 499))
    hub.model("lab/model", failures=[(429, spent), (503, left)])
    assert ask(MODEL, None).gating == "open"
    assert pauses == [55, 0]


def test_a_long_wait_is_reported_not_taken(hub, pauses):
    hub.model("lab/model", failures=[(429, {"Retry-After": "3600"})])
    with pytest.raises(GovernError, match="429 and asks for a wait of 3600 s"):
        ask(MODEL, None)
    assert pauses == []


def test_a_hub_that_never_answers_times_out(hub, monkeypatch):
    hub.shutdown()
    monkeypatch.setattr("govern.sources.hub.TIMEOUT_SECONDS", 0.02)
    with pytest.raises(GovernError, match="Timeout"):
        ask(MODEL, None)


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b"[]", json.dumps({"id": "lab/model", "gated": False}).encode()]
)
def test_an_answer_that_is_no_listing_is_not_a_fact(hub, body):
    hub.model("lab/model", failures=[(200, {}, body)])
    with pytest.raises(GovernError) as raised:
        ask(MODEL, None)
    assert not isinstance(raised.value, InputError)


def test_an_answer_for_another_commit_is_refused(hub):
    repo = hub.model("lab/model")
    repo.branches["a" * 40] = repo.head
    with pytest.raises(GovernError, match=f"expected revision {'a' * 40}, found {repo.head}"):
        ask(MODEL, "a" * 40)


def test_silence_about_gating_is_not_open(hub):
    hub.model("lab/model", gated=None)
    assert ask(MODEL, None).gating == "unknown"


def test_the_users_token_is_never_sent(bench, hub):
    hub.model("lab/model")
    hub.model("lab/gated", gated="auto")
    bench.register({name: {"kind": "model", "hub": f"lab/{name}"} for name in ("model", "gated")})
    hub.home.mkdir()
    (hub.home / "token").write_text("hf_made_up_for_a_test")
    environment = hub.env() | {"HF_TOKEN": "hf_made_up_for_a_test"}
    subprocess.run([sys.executable, "-m", "govern", "pin"], cwd=bench.root, env=environment, check=False)
    assert bench.contents.lock.sources["gated"].gating == "auto"
    assert hub.downloads()
    assert not any("made_up" in str(headers) for _, _, headers in hub.requests)


@pytest.mark.parametrize(
    ("card", "tags", "licences"),
    [
        ({"license": "apache-2.0"}, [], ["Apache-2.0"]),
        ({"license": ["odc-by", "cc-by-nc-4.0"]}, [], ["CC-BY-NC-4.0", "ODC-By-1.0"]),
        ({"license": "other", "license_name": "own-terms"}, [], ["own-terms"]),
        ({"license": "other"}, [], ["other"]),
        ({"license": "llama3.1"}, [], ["llama3.1"]),
        ({}, ["en", "license:mit"], ["MIT"]),
        ({}, [], []),
    ],
)
def test_licences(card, tags, licences):
    assert declared_licences(card, tags) == licences


def files_of(hub, names, card=None, **keys):
    repo = hub.dataset("lab/data", dict.fromkeys(names, b""))
    repo.card |= card or {}
    source = Source(kind="dataset", hub="lab/data", **keys)
    return split_files(source, ask(source, None))


def config(name, **keys):
    return {"config_name": name, **keys}


FOLDERS = [f"{part}/{split}.jsonl.gz" for part in ("harmless", "harmless-2") for split in ("train", "test")]
FOLDERS += ["red-team/attempts.jsonl.gz"]
SHARDS = [f"data/{split}-0000{n}-of-00002.parquet" for split in ("dev", "hard") for n in (0, 1)]


@pytest.mark.parametrize(
    ("names", "card", "keys", "files"),
    [
        (SHARDS, {}, {"split": "hard"}, SHARDS[2:]),
        (["rows.csv", "load.py", ".gitattributes"], {}, {}, ["rows.csv"]),
        (["a/test.csv", "b/test.csv"], {"configs": [config("b", data_dir="b")]}, {}, ["b/test.csv"]),
        (
            ["a.csv", "b.csv"],
            {"configs": [config("a", data_files="a.csv"), config("b", data_files="b.*", default=True)]},
            {"split": "train"},
            ["b.csv"],
        ),
        (FOLDERS, {}, {"config": "harmless", "split": "test"}, ["harmless/test.jsonl.gz"]),
        (FOLDERS, {}, {"config": "red-team"}, ["red-team/attempts.jsonl.gz"]),
        (FOLDERS, {}, {"split": "test"}, ["harmless-2/test.jsonl.gz", "harmless/test.jsonl.gz"]),
    ],
)
def test_a_splits_files(hub, names, card, keys, files):
    assert files_of(hub, names, card, **keys) == files


@pytest.mark.parametrize(
    ("names", "card", "keys", "problem"),
    [
        (SHARDS, {}, {}, "several splits"),
        (SHARDS, {}, {"split": "test"}, "no split 'test'"),
        (SHARDS, {}, {"config": "en"}, "no config 'en'"),
        (SHARDS, {"configs": [config("a"), config("b")]}, {}, "several configs"),
        (FOLDERS, {}, {"config": "../harmless"}, "no config '../harmless'"),
        (FOLDERS, {"configs": [config("a")]}, {"config": "harmless"}, "no config 'harmless'"),
        (SHARDS, {"configs": "all"}, {}, "cannot be read"),
        (SHARDS, {"configs": [config("a", data_files="../*.csv")]}, {}, "outside the repository"),
        (["load.py"], {}, {}, "no data files"),
        (["train-1.csv", "train-2.zip"], {}, {}, "train-2.zip is not JSONL"),
    ],
)
def test_a_split_that_cannot_be_read_is_refused(hub, names, card, keys, problem):
    with pytest.raises(InputError, match=problem):
        files_of(hub, names, card, **keys)


def test_the_rows_are_those_that_datasets_loads(bench, hub):
    names = ["a/train.jsonl", "a/test.jsonl", "b/train.jsonl"]
    hub.dataset("lab/data", {name: jsonl([row | {"id": name} for row in QUESTIONS]) for name in names})
    facts = (
        bench.register({"s": {"kind": "dataset", "hub": "lab/data", "split": "train"}}).pinned().sources["s"]
    )
    script = "import datasets; print(*datasets.load_dataset('lab/data', split='train')['id'])"
    loaded = subprocess.check_output([sys.executable, "-c", script], env=hub.env(), text=True).split()
    assert (sorted(set(loaded)), len(loaded)) == (list(facts.files), facts.rows)
