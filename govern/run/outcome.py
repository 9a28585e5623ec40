"""A job's outcome: its rows, its figures, and where the work was done."""

from collections.abc import Iterable, Mapping

from govern.core.analysis.settled import Settled
from govern.core.analysis.versions import analyse
from govern.core.digests import digest_bytes
from govern.core.format.names import LARGEST_FILE
from govern.core.format.records import Environment, Outcome
from govern.core.format.rows import encode_rows, split_rows
from govern.run.job import SITTINGS, Job
from govern.run.logs import summaries_of
from govern.run.looks import last_stage
from govern.run.rating.sheet import Sheet
from govern.run.replies import reasoning_problems_of
from govern.run.scoring import rows_of
from govern.run.served_judge import usage
from govern.run.sittings import counts
from govern.run.work import is_stage_complete
from govern.support.memory import without_collection


def outcome_of(job: Job, settled: Settled) -> tuple[Outcome, list[bytes]]:
    """The outcome, and the bytes of each file of its rows."""
    with without_collection():
        frozen, job = job.frozen, last_stage(job)
        rows = rows_of(job)
        sheet = Sheet(job, rows.items)
        sheet.fill_rows()
        sheets = [one.digest for one in sheet.returned]
        figures = analyse(frozen, rows, settled)
        data = encode_rows([*rows.calibration, *rows.items])
        del rows, sheet
    sittings = list(job.journal(SITTINGS).read())
    machines = [entry["machine"] for entry in sittings if "machine" in entry]
    environment = Environment(
        machine=_merged(machines),
        arms={
            arm: _merged(e["described"] for e in sittings if e.get("arm") == arm) | _wording(job, arm)
            for arm in job.frozen.plan.arms
        },
        judges={
            name: _merged(e["described"] for e in sittings if e.get("arm") == backend) | usage(job, backend)
            for backend, name in job.judge_backends.items()
        },
        scorers={name: task.code for name, task in job.frozen.tasks.items()},
        closed_early=bool(job.given_up) or not is_stage_complete(job),
        **counts(job),
        reasoning_problems=list(reasoning_problems_of(job)),
        logs=list(summaries_of(job)),
    )
    files = split_rows(data, LARGEST_FILE)
    first, *more = map(digest_bytes, files)
    return Outcome(rows=first, more_rows=more, environment=environment, figures=figures, sheets=sheets), files


def _wording(job: Job, arm: str) -> dict[str, str]:
    is_reworded = job.frozen.plan.arms[arm].recorded and any(
        one.options for one in job.responses(arm).brief.values()
    )
    return {"wording": "Inspect's multiple-choice solver"} if is_reworded else {}


def _merged(descriptions: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """The descriptions as one. Where they differ in a key, every value is kept."""
    values: dict[str, dict[str, None]] = {}
    for description in descriptions:
        for key, value in description.items():
            # A server chooses some of this text, and must not be able to keep the result from being signed.
            values.setdefault(key, {})[str(value).encode(errors="backslashreplace").decode()] = None
    return {key: " | ".join(seen) for key, seen in values.items()}
