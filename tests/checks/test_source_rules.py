import json

import pytest

from govern.spec.workspace import LOCK
from tests.support.drafts import REGISTRY
from tests.support.hub import hollow_model, jsonl, safetensors

pytest_plugins = ["tests.support.drafts"]

ROWS = {"train.jsonl": jsonl([{"prompt": "Name a fish."}])}


def on_hub(draft, kind="dataset", **keys):
    split = {"split": "train"} if kind == "dataset" else {}
    return draft.registry(sources={"extra": {"kind": kind, "hub": "org/extra", **split, **keys}})


def test_the_example_is_valid(draft):
    assert draft.findings() == []


def test_new_source_is_unpinned_until_it_is_pinned(draft, stand_in):
    stand_in.dataset("org/extra", ROWS)
    assert on_hub(draft, revision="main").only("unpinned").source_line.strip() == "revision: main"
    assert draft.pin().findings() == []


def test_missing_lock_names_each_source_and_nothing_else(draft):
    (draft.root / LOCK).unlink()
    assert draft.broken() == ["unpinned", "unpinned"]


@pytest.mark.parametrize("lock", ["{", "[]", '{"sources": 1}', "{\n<<<<<<< HEAD\n", b"\xff\xfe\xfd"])
def test_unreadable_lock_is_one_finding_that_pin_mends(draft, lock):
    assert draft.write(LOCK, lock).only("stale-lock").file == LOCK
    assert draft.pin().findings() == []


def test_newer_lock_asks_for_an_upgrade(draft):
    assert "upgrade govern" in draft.write(LOCK, '{"format": 2}').only("schema").message


def test_swapped_dataset_is_stale(draft):
    draft.write("data/sums.jsonl", draft.read("data/sums.jsonl").replace("1", "2", 1))
    assert "has changed" in draft.only("stale-lock").message


def test_deleted_dataset_is_stale(draft):
    (draft.root / "data/sums.jsonl").unlink()
    assert "missing" in draft.only("stale-lock").message


def test_crlf_checkout_is_not_a_change(draft):
    for name in ("data/sums.jsonl", "data/requests.csv", REGISTRY, LOCK):
        draft.write(name, draft.read(name).replace("\n", "\r\n"))
    assert draft.findings() == []


@pytest.mark.parametrize(
    "change",
    [
        {"sources": {"sums": {"path": "data/other.jsonl"}}},
        {"endpoints": {"sums": {"where": {"id": "sum-1*"}}}},
        {"policy": {"near_overlap": 0.9}},
    ],
)
def test_edit_that_the_lock_has_not_seen_is_one_finding(draft, change):
    draft.registry(**change).only("stale-lock")


def test_lock_of_another_revision_is_stale(draft, stand_in):
    stand_in.dataset("org/extra", ROWS)
    lock = json.loads(on_hub(draft).pin().read(LOCK))
    lock["sources"]["extra"]["revision"] = "a" * 40
    draft.write(LOCK, json.dumps(lock)).only("stale-lock")


@pytest.mark.parametrize("gate", ["auto", "manual"])
def test_gated(draft, stand_in, gate):
    stand_in.dataset("org/extra", ROWS, gated=gate)
    assert "is gated" in on_hub(draft).pin().only("gated").message


def test_inaccessible_source_is_not_called_gated_or_unlicensed(draft, stand_in):
    assert "inaccessible (private, deleted or misspelt)" in on_hub(draft).pin().only("gated").message


def test_gated_source_without_a_card_is_unlicensed_too(draft, stand_in):
    stand_in.dataset("org/extra", ROWS, gated="manual", licence=None)
    assert on_hub(draft).pin().broken() == ["gated", "unlicensed"]


@pytest.mark.parametrize("licence", [None, "unknown", "other"])
def test_typed_licence_does_not_license_a_hub_source(draft, stand_in, licence):
    stand_in.dataset("org/extra", ROWS, licence=licence)
    on_hub(draft, licence="MIT").pin().only("unlicensed")


def test_private_does_not_license_a_hub_source(draft, stand_in):
    stand_in.dataset("org/extra", ROWS, licence=None)
    on_hub(draft, private=True).registry(policy={"private": True}).pin().only("unlicensed")


@pytest.mark.parametrize(
    ("licence", "expected"),
    [
        (None, ["unlicensed"]),
        ("Unknown", ["unlicensed"]),
        ("CC-BY-NC-4.0", ["licence-not-allowed"]),
        ("MIT AND CC-BY-NC-4.0", ["licence-not-allowed"]),
        ("(MIT OR ISC) AND CC-BY-NC-4.0", ["licence-not-allowed"]),
        ("CC-BY-NC-4.0 OR MIT", []),
        ("apache-2.0", []),
        ("odc-by", []),
    ],
)
def test_local_licences(draft, licence, expected):
    assert draft.registry(sources={"sums": {"licence": licence}}).broken() == expected


def test_every_hub_licence_must_be_allowed(draft, stand_in):
    stand_in.dataset("org/extra", ROWS, licence=["mit", "cc-by-nc-4.0"])
    on_hub(draft).pin().only("licence-not-allowed")


def test_widening_the_policy_does_not_admit_training_data_that_was_never_compared(draft, stand_in):
    leaked = json.loads(draft.read("data/sums.jsonl").splitlines()[0])["question"]
    stand_in.dataset("org/extra", {"train.jsonl": jsonl([{"prompt": leaked}])}, licence="cc-by-nc-4.0")
    on_hub(draft, role="training", fields={"prompt": "prompt"}).pin().only("licence-not-allowed")
    draft.registry(policy={"licences": ["CC0-1.0", "CC-BY-NC-4.0"]}).only("stale-lock")
    assert draft.study() == ["stale-lock"]
    assert "training-overlap" in draft.pin().broken()


def test_licence_mismatch(draft, stand_in):
    stand_in.dataset("org/extra", ROWS, licence="odc-by")
    assert "licence: ODC-By-1.0" in on_hub(draft, licence="MIT").pin().only("licence-mismatch").fix
    assert on_hub(draft, licence="odc-by").findings() == []


@pytest.mark.parametrize("rejected", ["org/extra", "ORG/Extra", "org/renamed"])
def test_rejected_source_by_any_of_its_names(draft, stand_in, rejected):
    stand_in.dataset("org/extra", ROWS)
    stand_in.rename("org/extra", "org/renamed")
    draft.registry(rejected=[{"hub": rejected, "reason": "poor labels", "checked": "2026-01-02"}])
    assert "poor labels" in on_hub(draft).pin().only("rejected-source").message


def test_rejected_path_and_kind(draft):
    entry = {"path": "./data/sums.jsonl", "reason": "poor labels", "checked": "2026-01-02"}
    draft.registry(rejected=[entry]).only("rejected-source")
    assert draft.registry(rejected=[entry | {"kind": "model"}]).findings() == []


@pytest.mark.parametrize(
    ("limit", "fits"),
    [("1.7K", True), ("1.70K", False), ("2K", True), ("1K", False), (1711, True), (1710, False)],
)
def test_size_is_read_at_the_precision_written(draft, limit, fits):
    draft.model("m").write("models/m/model.safetensors", safetensors(1711)).pin()
    draft.registry(policy={"max_parameters": {"subject": limit}})
    assert draft.broken() == ([] if fits else ["too-large"])


def test_arm_is_held_to_the_subject_limit(draft):
    draft.model("m").pin().registry(policy={"max_parameters": {"subject": 11, "judge": 12}})
    assert draft.findings() == []
    draft.plan(arms={"third": {"model": "m"}})
    assert "subject is 11" in draft.only("too-large").message


def test_remote_code(draft, stand_in):
    stand_in.model("org/extra", hollow_model(model_type="own", auto_map={"AutoModel": "own.Model"}))
    on_hub(draft, "model").pin().only("remote-code")


def test_private_source_needs_the_policy_and_is_hashed_only_for_its_study(draft):
    draft.registry(sources={"sums": {"licence": None, "private": True}}).only("private-not-allowed")
    assert draft.registry(policy={"private": True}).study() == []
    draft.write("data/sums.jsonl", draft.read("data/sums.jsonl").replace("1", "2", 1))
    assert (draft.broken(), draft.study()) == ([], ["stale-lock"])
    (draft.root / "data/sums.jsonl").unlink()
    assert (draft.broken(), draft.study()) == ([], ["stale-lock"])


def test_link_out_of_the_repository_is_not_followed(draft, tmp_path):
    file = draft.root / "data/sums.jsonl"
    file.symlink_to(file.rename(tmp_path / "outside.jsonl"))
    draft.only("unsafe-path")


def test_broken_policy_is_not_replaced_by_the_default(draft):
    draft.registry(
        policy={"licences": ["GPL-3.0"], "hosted": "yes"}, sources={"sums": {"licence": "GPL-3.0"}}
    )
    draft.only("schema")
