import pytest

from govern.core.errors import GovernError
from govern.sources.drift import drift
from tests.support.hub import jsonl
from tests.support.registries import QUESTIONS, endpoint, local, training

pytest_plugins = ["tests.support.source_fixtures"]


@pytest.fixture
def repo(bench, hub):
    """The Hub dataset in a pinned workspace. Its endpoint overlaps another, and the training data."""
    repo = hub.dataset("lab/questions", {"train.jsonl": jsonl(QUESTIONS)})
    hub.model("lab/model")
    sources = {
        "questions": {"kind": "dataset", "hub": "lab/questions"},
        "model": {"kind": "model", "hub": "lab/model"},
        "ours": local(bench.data("ours.jsonl", QUESTIONS[:1]), private=True),
        "train": training(bench.data("train.jsonl", QUESTIONS[1:])),
    }
    lock = bench.register(sources, {"e": endpoint("questions"), "f": endpoint("ours")}).pinned()
    assert [overlap.kind for overlap in lock.overlaps] == ["overlap", "training-overlap"]
    return repo


def drifts(bench, names=None, severity="error"):
    findings = drift(bench.workspace, bench.contents, names)
    assert all((finding.rule, finding.severity) == ("drift", severity) for finding in findings)
    return [finding.message for finding in findings]


def test_a_new_commit_is_no_drift(bench, repo):
    repo.commit({"train.jsonl": jsonl(QUESTIONS[:1])})
    assert drifts(bench) == []


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda hub, repo: setattr(repo, "gated", "manual"), "now gated (manual)"),
        (
            lambda hub, repo: repo.card.update(license="cc-by-nc-4.0"),
            "now CC-BY-NC-4.0, and the lock says MIT",
        ),
        (
            lambda hub, repo: hub.rename("lab/questions", "new/questions"),
            "renamed from lab/questions to new/",
        ),
        (lambda hub, repo: hub.repos.pop("lab/questions"), "now inaccessible (private, deleted or misspelt)"),
        (lambda hub, repo: repo.commits.clear(), "has no revision"),
    ],
)
def test_a_change_on_the_hub_is_one_finding(bench, hub, repo, change, said):
    change(hub, repo)
    [message] = drifts(bench)
    assert said in message
    assert drifts(bench, ["model"]) == []


def test_a_renamed_source_can_be_pinned_again(bench, hub, repo):
    hub.rename("lab/questions", "new/questions")
    assert bench.pinned().sources["questions"].hub == "new/questions"
    assert drifts(bench) == []


def test_a_licence_changed_after_the_pinned_revision_is_a_warning(bench, repo):
    repo.old_cards[repo.head], repo.card = repo.card, {"license": "cc-by-nc-4.0"}
    repo.commit({})
    [message] = drifts(bench, severity="warning")
    assert "latest revision declares CC-BY-NC-4.0" in message


def test_an_outage_is_never_valid(bench, repo):
    repo.failures = [(503, {})] * 4
    with pytest.raises(GovernError, match="could not check questions"):
        drifts(bench)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda lock: lock["sources"]["questions"].update(licences=["ISC"]), "the lock says ISC"),
        (lambda lock: lock["sources"]["questions"].update(rows=9), "`rows` is 2, and the lock says 9"),
        (lambda lock: lock["sources"]["model"].update(parameters=1), "`parameters` is 12"),
        (lambda lock: lock["sources"]["model"]["files"].pop("config.json"), "expected no such file"),
        (lambda lock: lock["pools"]["e"].update(items=99), "`items` is 2"),
        (lambda lock: lock["overlaps"].pop(0), "overlap with 'f'"),
        (lambda lock: lock["overlaps"].pop(1), "training-overlap with 'train'"),
        (lambda lock: lock["overlaps"][0].update(kind="near-overlap"), "overlap with 'f'"),
    ],
)
@pytest.mark.parametrize("names", [None, ["questions", "model"]])
def test_an_edited_lock_is_caught(bench, repo, edit, said, names):
    bench.edit_lock(edit)
    assert said in drifts(bench, names)[0]


def test_a_gate_edited_out_of_the_lock_is_caught(bench, repo):
    repo.gated = "auto"
    bench.pinned()
    assert drifts(bench) == []
    bench.edit_lock(lambda lock: lock["sources"]["questions"].update(gating="open"))
    assert "gated (auto)" in drifts(bench)[0]


def test_changed_training_data_concerns_every_endpoint(bench, repo):
    bench.data("train.jsonl", QUESTIONS)
    [message] = drifts(bench, ["questions"])
    assert "source 'train'" in message


def test_what_this_clone_cannot_check_is_named(bench, repo):
    (bench.root / "ours.jsonl").unlink()
    source, overlap = drifts(bench, severity="warning")
    assert "source 'ours' was not checked" in source
    assert "overlap with 'f' was not checked" in overlap
