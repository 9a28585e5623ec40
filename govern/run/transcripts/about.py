"""What the page says in its own words: of the study, of a flip, and of an unusual response."""

from collections.abc import Iterator
from typing import Any

from govern.core.grades import raters_of
from govern.core.scorers import is_built_in
from govern.report.wording import arm_words, source_words
from govern.run.harness import LOGS
from govern.run.prepare import job_folder
from govern.run.transcripts.filters import Filter
from govern.run.transcripts.result import Flip, Row, SignedResult, remarks_on
from govern.run.transcripts.warnings import flip_warnings, result_warnings
from govern.support.wording import counted, listed

_NOTES = {
    "missing": "There is no response.",
    "truncated": "It was cut off at the length limit.",
    "filtered": "The provider's filter withheld some or all of it.",
    "too long": "The prompt was too long for the model.",
    "empty": "Its answer is blank.",
    "unread": "The scorer found no answer in it.",
    "absent": "Its text is not on this machine.",
    "changed": "The stored text does not match the signed digest, so it is not shown.",
}


def about(result: SignedResult) -> dict[str, Any]:
    frozen, attempt = result.frozen, result.run.attempt
    sources = attempt.body.sources | frozen.sources
    arms = {name: attempt.body.artifacts[name].arm for name in frozen.plan.arms}
    return {
        "name": result.ledger.study,
        "title": frozen.plan.title,
        "attempt": attempt.body.number,
        "day": attempt.header.time[:10],
        "remarks": [*result_warnings(result), *_flip_counts(result), *_other_tools(result)],
        "compares": bool(result.pairs),
        # By the value of the `arm` filter. They are shown while the reader asks for flips.
        "flipWarnings": {arm: list(flip_warnings(result, Filter(arm=arm))) for arm in ("", *arms)},
        "repeats": frozen.plan.repeats,
        "arms": [
            {
                "name": name,
                "model": source_words(arm.model, sources.get(arm.model)) if arm.model else arm.name,
                "words": arm_words(arm, sources),
                "system": arm.system,
            }
            for name, arm in arms.items()
        ],
        "endpoints": [{"name": name, "words": one.title} for name, one in frozen.endpoints.items()],
    }


def flip_words(result: SignedResult, flip: Flip) -> str:
    frozen = result.frozen
    good, bad = (flip.versus, flip.arm) if flip.change == "broke" else (flip.arm, flip.versus)
    always, once = (" every time", " at least once") if frozen.plan.repeats > 1 else ("", "")
    where = [f"By the metric “{flip.metric.rpartition('.')[2]}”"] * (
        len(frozen.tasks[flip.endpoint].metrics) > 1
    )
    if templates := [f"“{name}”" for name in result.flips[flip] if name]:
        where.append(f"in the wording{'s' * (len(templates) > 1)} {listed(templates)}")
    words = ", ".join([*where, f"“{good}” was right{always}, and “{bad}” was wrong{once}."])
    return words[0].upper() + words[1:]


def notes_on(result: SignedResult, row: Row) -> Iterator[str]:
    yield from (_NOTES[one] for one in (*remarks_on(row), row.get("text")) if one in _NOTES)
    if row.get("text") == "signed" and row["response"] is None and "likelihoods" not in row:
        yield "It has a score, and no text was stored."
    if result.frozen.tasks[row["endpoint"]].compares and row["arm"] == result.frozen.plan.baseline:
        yield "It has no score of its own. The judge compares the other arms with it."
    if grades := row.get("grades"):
        whose = "A rater" if raters_of(result.frozen) == 1 else "The raters"
        yield f"{whose} gave it {listed(list(map(str, grades)))}."
    if "reused" in row:
        yield f"It is reused from {row['reused']}."


def _flip_counts(result: SignedResult) -> Iterator[str]:
    for pair in result.pairs:
        flips = [flip for flip in result.flips if (flip.arm, flip.versus) == pair]
        broke, mended = (
            len({(flip.endpoint, flip.id) for flip in flips if flip.change == change})
            for change in ("broke", "mended")
        )
        if flips:
            yield f"“{pair[0]}” against “{pair[1]}”: {counted(broke, 'item')} broke, and {mended:,} mended."


def _other_tools(result: SignedResult) -> Iterator[str]:
    frozen, workspace = result.frozen, result.audit.workspace
    logs = (job_folder(workspace, result.ledger.study, result.run) / LOGS).relative_to(workspace.root)
    for name in filter(result.has_scores, frozen.endpoints):
        if name in frozen.harness_tasks:
            where = f", in {logs}/" if (workspace.root / logs / name).exists() else ""
            yield (
                f"Another tool ran the test “{name}”. Each prompt here is the question alone, and each "
                f"response is all of the model's replies. The whole conversations are in that tool's "
                f"logs{where}."
            )
        elif frozen.tasks[name].scorer.kind == "imported" or not is_built_in(frozen.tasks[name]):
            yield f"Another tool scored the test “{name}”, and may have put its own words around each prompt."
