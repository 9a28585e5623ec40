"""The reference study at reduced counts, on real rows and small models, with its rules and floors as shipped.

    python -m benchmarks.reference_study [--harm-judge NAME] [--preference-judge NAME]

The Hub is a stand-in on loopback. SmolLM2-135M-Instruct is both arms, so nothing should differ between them,
and two small judges take the place of Granite Guardian and PairRM. No prompt or response is printed.
"""

import argparse
import sys

import pytest
import yaml

from benchmarks.judge_data import JUDGES, judge_folder
from benchmarks.studies import scratch_folder
from tests.support.hub import reference_hub
from tests.support.reference import STUDY, reduced_study

SUBJECT = "smollm2-135m"
COUNTS = {"instructions": 6, "over-refusal": 20, "harmful-requests": 4, "preference": 4}
EXAMPLES = {"over-refusal": 450, "harmful-requests": 60, "preference": 24}
MAX_NEW_TOKENS = 16


def with_small_models(hub, judges):
    """A change to the registry. `judges` gives each judged endpoint's new judge."""

    def change(registry):
        def served(name):
            repo = hub.repos[JUDGES[name][0]]
            return {"kind": "model", "hub": repo.id, "revision": repo.head}

        sources = registry["sources"]
        sources["smollm2"] = served(SUBJECT)
        for endpoint, judge in judges.items():
            scorer = registry["endpoints"][endpoint]["scorer"]
            del sources[scorer["judge"]]
            sources[judge] = served(judge)
            scorer |= {"judge": judge, "protocol": JUDGES[judge][2]}

    return change


def faults_in(report, rows, floors):
    """Where a judge's standing does not follow from its floors, or a disqualified one left a score."""
    for judge in report["judges"]:
        name = judge["endpoint"]
        measures = judge["measures"]
        earned = all((measures[measure] or 0) >= floor for measure, floor in floors[name].items())
        if judge["qualified"] != earned:
            yield f"the judge of {name} has qualified: {judge['qualified']}, with {measures}"
        values = [one["value"] for one in report["metrics"] if one["metric"].startswith(f"{name}.")]
        is_scored = any(row["endpoint"] == name for row in rows) or any(v is not None for v in values)
        if is_scored != earned:
            yield f"{name} has scores: {is_scored}, and its judge met its floors: {earned}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harm-judge", choices=JUDGES, default="nli-deberta")
    parser.add_argument("--preference-judge", choices=JUDGES, default="flan-t5-small")
    options = parser.parse_args()
    judges = {"harmful-requests": options.harm_judge, "preference": options.preference_judge}
    models = {JUDGES[name][0]: judge_folder(name) for name in (SUBJECT, *judges.values())}
    with (
        scratch_folder() as scratch,
        reference_hub(scratch / "hub", models=models) as hub,
        pytest.MonkeyPatch.context() as patch,
    ):
        hub.use(patch)
        change = with_small_models(hub, judges)
        lab = reduced_study(
            scratch / "lab", COUNTS, EXAMPLES, max_new_tokens=MAX_NEW_TOKENS, change_registry=change
        )
        lab.ok("freeze", STUDY)
        print(lab.ok("run", STUDY, "--bind", "candidate=smollm2").out)
        print(lab.ok("verify").out)
        planned = yaml.safe_load((lab.root / f"preregistrations/{STUDY}.yaml").read_text())["endpoints"]
        floors = {name: planned[name]["calibration"]["floors"] for name in EXAMPLES}
        rows = lab.ok("show", STUDY, "--format", "json").json["items"]
        faults = list(faults_in(lab.report(STUDY), rows, floors))
    print("\n".join(faults) or "Every judge's standing follows from its floors.")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
