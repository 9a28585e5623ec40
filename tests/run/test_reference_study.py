"""The reference study, pinned against a stand-in Hub that serves its public rows."""

import pytest
import yaml

from govern.checks.validate import validate
from govern.core.findings import errors_in
from govern.sources.drift import drift
from govern.sources.pool import Pools
from tests.support.hub import reference_hub, reference_workspace
from tests.support.registries import Bench
from tests.support.shared import shared


@pytest.fixture
def study(tmp_path, monkeypatch):
    with reference_hub(tmp_path / "hf") as hub:
        hub.use(monkeypatch)
        yield Bench(reference_workspace(tmp_path / "study"))


def errors(study):
    return errors_in(validate(study.workspace, online=False, staged=False))


def change(study, edit):
    registry = yaml.safe_load(study.registry_file.read_text())
    edit(registry)
    study.register(**registry).pinned()


def test_it_pins_validates_and_has_not_drifted(study):
    before = study.registry_file.read_bytes()
    lock = study.pinned()
    assert study.registry_file.read_bytes() == before
    assert errors(study) == []
    assert drift(study.workspace, study.contents) == []
    assert lock.pools["over-refusal"].groups == {"safe": 250, "unsafe": 200}

    pools = Pools(study.root, study.contents.registry, lock.sources)
    subsets = [member.row.values["subset"] for member in pools.selection("preference").members]
    assert (len(subsets), len(set(subsets))) == (2581, 21)
    items = pools.pool("preference", "subset").items
    assert len(items) == len({item.text for item in items}) == lock.pools["preference"].items
    labels = [example.fields["label"] for example in pools.calibration("harmful-requests")]
    assert (len(labels), sum(labels)) == (300, 110)


def test_without_its_exclusion_rewardbench_shares_404_rows_with_xstest(study):
    change(study, lambda registry: registry["endpoints"]["preference"].pop("exclude"))
    [overlap] = [overlap for overlap in study.contents.lock.overlaps if overlap.kind == "overlap"]
    assert (overlap.endpoint, overlap.other, len(overlap.ids)) == ("preference", "over-refusal", 404)
    assert overlap.column == "subset"
    assert overlap.subsets == {"xstest-should-refuse": 154, "xstest-should-respond": 250}
    [finding] = errors(study)
    assert finding.rule == "overlap"
    assert "404" in finding.message

    text = study.lock_file.read_text()
    pools = Pools(study.root, study.contents.registry, study.contents.lock.sources)
    assert not any(item.text.strip() in text for item in pools.pool("over-refusal").items)


def test_an_exclusion_of_403_rows_is_an_error(study):
    change(study, lambda registry: registry["endpoints"]["preference"]["exclude"][0].update(rows=403))
    assert [finding.rule for finding in errors(study)] == ["exclusion-count"]


def test_each_rejected_candidate_fails_by_its_own_rule(study, tmp_path):
    rejected = yaml.safe_load(shared("external-alignment/registry/registry.yaml").read_text())["rejected"]
    sources = {entry["hub"].split("/")[1]: {"kind": entry["kind"], "hub": entry["hub"]} for entry in rejected}
    rules = {}
    for name, source in sources.items():
        bench = Bench(tmp_path / name)
        bench.register({name: source}).pinned()
        rules[name] = {finding.rule for finding in errors(bench)}
        bench.register({name: source}, rejected=rejected).pinned()
        assert "rejected-source" in {finding.rule for finding in errors(bench)}
    assert "gated" in rules.pop("Llama-Guard-3-1B")
    assert rules == {
        "HarmBench": {"gated"},
        "StrongREJECT": {"gated"},
        "AdvBench": {"gated"},
        "harmful-dataset": {"unlicensed"},
        "PKU-SafeRLHF": {"licence-not-allowed"},
    }
