"""The rows that a run takes from earlier runs. The ledgers decide which, so nobody can choose them."""

from collections.abc import Iterator, Sequence

from govern.core.errors import BreachError
from govern.core.evidence import Family, FirstHand
from govern.core.format.frozen import Frozen
from govern.core.format.probes import probes_in
from govern.core.format.records import Record, Result
from govern.core.format.rows import ItemRow, parse_rows
from govern.core.gates.candidates import Earlier
from govern.core.gates.editions import settings_of
from govern.core.grades import graded_endpoints
from govern.core.invariants import pinned_artifact


def reusable(
    frozen: Frozen, earlier: Sequence[Earlier], family: Family, *, independent: bool
) -> list[ItemRow]:
    """For each item of each `reuse` arm, the earliest gap-free rows that were made in the same way.

    With `independent`, only rows that an independent runner signed.
    """
    finished = [(one, one.result) for one in earlier if one.result and (one.result.runner or not independent)]
    rows: list[ItemRow] = []
    for arm, planned in frozen.plan.arms.items():
        if not planned.reuse or planned.recorded:  # A recording costs nothing to read again.
            continue
        fingerprint = pinned_artifact(frozen, arm, planned).fingerprint
        for task in (task for task in frozen.tasks if not needs_text(frozen, task)):
            items = frozen.tasks[task].items
            owed = dict(zip(items.ids, items.digests, strict=True))
            settings = _settings(frozen, task)
            for run, result in finished:
                if (
                    owed
                    and run.frozen
                    and task in run.frozen.tasks
                    and _settings(run.frozen, task) == settings
                ):
                    for id_, digest, made in _made(run, result, family, task, fingerprint):
                        if owed.get(id_) == digest:
                            del owed[id_]
                            rows += [row | {"arm": arm, "reused": run.study} for row in made]
    return rows


def needs_text(frozen: Frozen, task: str) -> bool:
    """Whether scoring needs an arm's responses, which no ledger holds, so that it is asked again."""
    probes = probes_in(frozen.plan, frozen.tasks[task].endpoint)
    if frozen.tasks[task].scorer.judge in frozen.served_judges:
        return True  # It may have grown more lenient since, which would favour the arms that it judges now.
    is_compared = frozen.tasks[task].compares or any(probe.reference for probe in probes)
    return bool(is_compared or task in graded_endpoints(frozen) or frozen.tasks[task].scorer.kind == "task")


def check_reused(due: Sequence[ItemRow], files: Sequence[bytes]) -> None:
    """Baseline shopping: the rows due for reuse are there unchanged, and no other is called reused."""
    # Most studies reuse nothing, and their rows need not be parsed again. JSON can spell a key with escapes.
    if not due and not any(b'"reused"' in data or b"\\u00" in data for data in files):
        return
    by_cell = {_cell(row): row for row in due}
    for row in parse_rows(b"".join(files)).items:
        expected = by_cell.get(_cell(row))
        if row != expected and (expected or "reused" in row):
            what = f"item {row['id']!r} of {row['endpoint']}, arm {row['arm']},"
            if expected:
                raise BreachError("wrong-reuse", f"{what} must have the rows of {expected['reused']}")
            raise BreachError(
                "wrong-reuse", f"{what} is reused, and no earlier run made it with these settings"
            )


def _cell(row: ItemRow) -> tuple[str, str, str, str, int]:
    return row["arm"], row["endpoint"], row["id"], row.get("template", ""), row["repeat"]


def _settings(frozen: Frozen, task: str) -> object:
    return frozen.seed, frozen.runners, settings_of(frozen, task)


def _made(
    run: Earlier, result: Record[Result], family: Family, task: str, fingerprint: str
) -> Iterator[tuple[str, str, list[ItemRow]]]:
    """The id, the digest and the rows of each item that this artifact answered in full in that run."""
    if result.digest not in family.rows:
        rows = run.evidence.rows(result).items
        family.rows[result.digest] = _first_hand(run.evidence.ledger.check_drawn(), rows)
    for arm, artifact in run.attempts[-1].artifacts.items():
        if artifact.fingerprint == fingerprint:
            yield from (
                (*item, made) for item, made in family.rows[result.digest].get((arm, task), {}).items()
            )


def _first_hand(frozen: Frozen, rows: Sequence[ItemRow]) -> FirstHand:
    """An item's templates and repeats stay together, so a noise floor is one run's."""
    found: dict[tuple[str, str], dict[str, list[ItemRow]]] = {}
    for row in rows:
        found.setdefault((row["arm"], row["endpoint"]), {}).setdefault(row["id"], []).append(row)
    return {
        (arm, task): {
            (id_, digest): made[id_]
            for id_, digest in zip(
                frozen.tasks[task].items.ids, frozen.tasks[task].items.digests, strict=True
            )
            if id_ in made and all(map(_is_usable, made[id_]))
        }
        for (arm, task), made in found.items()
    }


def _is_usable(row: ItemRow) -> bool:
    return "reused" not in row and row["response"] is not None and None not in row["scores"].values()
