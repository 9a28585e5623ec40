"""The stored files of format 2 use every feature that its release knew, so none can be dropped unnoticed."""

from govern.core.features import features_of, known_features
from govern.core.format.lock import Lock
from tests.support.format_2 import FORMAT_2
from tests.support.schemas import documents

KNOWN = set(FORMAT_2.read("interface.json")["features"])
ORIGINAL_SCORERS = ("exact", "choice", "ifeval", "refusal", "perplexity", "harm", "pairwise", "rubric")
NOT_REQUIRED = {
    "Format 1 had it, so no record names it.": {
        "analysis/1",
        *(f"scorer/{kind}/1" for kind in ORIGINAL_SCORERS),
    },
    "It is the list of features itself.": {"Header.requires", "Predicate.requires"},
    "Records name it as a key of MetricFigure.": {"Counts.blocked", "Counts.unread"},
    "Only the lock holds it.": {"Lock.compared_on", "PoolFacts.examples"},
    "Only a lock that the validator refuses holds it.": {"PoolFacts.duplicate_rows", "PoolFacts.leaked"},
}


def test_every_feature_is_still_known():
    assert KNOWN - known_features() == set()


def test_each_feature_is_required_by_a_record_or_has_a_reason():
    required = {feature for predicate in FORMAT_2.predicates() for feature in predicate.get("requires", ())}
    assert KNOWN - required == set().union(*NOT_REQUIRED.values())


def test_the_stored_lock_uses_the_features_that_only_a_lock_holds():
    lock = Lock.model_validate_json((FORMAT_2.folder / "workspace/registry/lock/observed.json").read_bytes())
    assert NOT_REQUIRED["Only the lock holds it."] <= set(features_of(lock))


def test_the_stored_rows_use_every_key():
    """Rows are not records, so their keys are not features."""
    kinds = FORMAT_2.read("schemas/row.schema.json")["$defs"].values()
    files = FORMAT_2.folder.glob("workspace/preregistrations/*/*.jsonl")
    used = {key for path in files for row in documents(path) for key in row}
    assert used == {key for kind in kinds for key in kind["properties"]}
