"""The texts that `.govern/` holds of a result. It can be edited like any folder, so each is checked."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from govern.backends.base import Key, Response
from govern.core.errors import GovernError
from govern.core.format.records import Artifact
from govern.core.state import Ledger, Run
from govern.run.entries import key_of
from govern.run.job import Job
from govern.run.job_code import JobCode
from govern.run.prepare import job_folder, manifest_of
from govern.run.replies import as_taken, scored_text
from govern.run.scoring import response_digest
from govern.run.transcripts.prompts import Prompt, prompts_of
from govern.run.transcripts.result import Row, SignedResult
from govern.support.wording import counted
from govern.workspace.layout import SCRATCH, Workspace

K = TypeVar("K")
T = TypeVar("T")
# What a file that was edited by hand can cause.
_DAMAGE = (GovernError, AttributeError, LookupError, TypeError, ValueError)


def add_texts(result: SignedResult, rows: Sequence[Row]) -> list[str]:
    """Give each row its texts, and `text`, which says whether they were found. Returns the warnings."""
    workspace, by_study = result.audit.workspace, defaultdict(list)
    own, artifacts = _Store(workspace, result.ledger, result.run), result.run.attempt.body.artifacts
    for row in rows:
        by_study[row.get("reused")].append(row)
    damaged, unasked = [], 0
    for study, theirs in by_study.items():
        store = own
        if study:  # A reused row's response lies with the run that asked for it.
            earlier = result.audit.without_sources(study).ledger
            store = _Store(workspace, earlier, earlier.runs[-1])
        for row in theirs:
            key = key_of(row)
            prompt = own.prompts.get(key)
            # That run may have had the same model under another name, as its candidate.
            arms = store.arms_that_are(artifacts[row["arm"]]) if study else [row["arm"]]
            row |= (prompt.keys if prompt else {}) | store.response_keys(row, arms, key, prompt)
            unasked += prompt is None and key.endpoint in result.frozen.endpoints
        damaged += store.damaged
    states = Counter(row.get("text") for row in rows)
    return [*_warnings(states, len(rows), bool(unasked), own), *dict.fromkeys([*own.damaged, *damaged])]


def _warnings(states: Counter[str | None], total: int, lacks_prompts: bool, own: "_Store") -> Iterator[str]:
    if states["changed"]:
        yield (
            f"Texts that do not match the signed digests are left out: {states['changed']:,} of "
            f"{counted(total, 'response')}. They were changed in {SCRATCH}/ after the result was signed."
        )
    if states["absent"] or (lacks_prompts and not own.has_items):
        lacking = [f"{states['absent']:,} of {counted(total, 'response')}"] * bool(states["absent"])
        lacking += ["the prompts"] * (lacks_prompts and not own.has_items)
        yield (
            f"Some texts are not on this machine: {', and '.join(lacking)}. Git holds only the scores. "
            f"The texts are in {SCRATCH}/ on the machine that ran the study."
        )


class _Store:
    """One attempt's folder. A file that cannot be read costs only its own texts."""

    def __init__(self, workspace: Workspace, ledger: Ledger, run: Run) -> None:
        folder, manifest = job_folder(workspace, ledger.study, run), manifest_of(ledger, run)
        self.damaged: list[str] = []
        self.job = job = Job(folder, manifest, {}, {}, JobCode(folder, manifest.frozen))
        self.has_items = job.has_stored_items
        self.prompts = self._read("The prompts", self._prompts()) if self.has_items else {}
        self._notes = self._read("The judges' reasons", self._judges_notes())
        self._responses = {
            arm: self._read(f"The responses of {arm}", job.read_responses(arm))
            for arm in job.frozen.plan.arms
        }

    def arms_that_are(self, artifact: Artifact) -> list[str]:
        tested = self.job.manifest.artifacts.items()
        return [name for name, one in tested if one.fingerprint == artifact.fingerprint]

    def response_keys(self, row: Row, arms: Sequence[str], key: Key, prompt: Prompt | None) -> Row:
        """`arms` are those whose files may hold the row's response."""
        if row["missing"]:
            return {}
        stored = {arm: self._responses[arm][key] for arm in arms if key in self._responses[arm]}
        for arm, response in stored.items():
            with suppress(*_DAMAGE):
                # The row of a reply that was cut off before any text has the digest of the empty text.
                response = as_taken(self.job, response, key, None) if response.text is None else response
                if response_digest(response) == row["digest"]:
                    return {"text": "signed", **dict(self._keys(row, arm, key, response, prompt))}
        return {"text": "changed" if stored else "absent"}

    def _keys(
        self, row: Row, arm: str, key: Key, response: Response, prompt: Prompt | None
    ) -> Iterator[tuple[str, object]]:
        yield "response", response.text
        if response.text and not response.scores:
            scored = scored_text(self.job, as_taken(self.job, response, key, prompt.item if prompt else None))
            # The part depends on keys that no digest covers, so it must have the length that was signed.
            is_as_signed = response.tool_calls or len(scored.strip()) == row.get("length")
            if is_as_signed and scored.strip() != response.text.strip():
                yield "scored", scored
        if response.text is None and prompt and len(prompt.weighed) == len(response.likelihoods) > 0:
            pairs = zip(prompt.weighed, response.likelihoods, strict=True)
            yield "likelihoods", [{"text": a.strip(), "log_probability": b.log_probability} for a, b in pairs]
        if calls := response.tool_calls:
            yield "tool_calls", [{"name": call.name, "arguments": call.arguments} for call in calls]
        # No digest covers these, and the page says so.
        if response.options:
            yield "options", list(map(str, response.options))
        if response.reasoning:
            yield "reasoning", str(response.reasoning)
        if note := self._notes.get((arm, *key)):
            yield "judge", str(note)

    def _prompts(self) -> Iterator[tuple[Key, Prompt]]:
        job = Job.stored(self.job.folder, self.job.manifest, {})  # This checks each item's digest.
        for name in job.frozen.endpoints:
            yield from prompts_of(job.frozen, name, job.materials[name])

    def _judges_notes(self) -> Iterator[tuple[tuple[object, ...], str]]:
        for entry in self.job.journal("verdicts").read():
            yield tuple(json.loads(entry["case"])[:-1]), entry["note"]

    def _read(self, what: str, pairs: Iterator[tuple[K, T]]) -> dict[K, T]:
        try:
            return dict(pairs)
        except _DAMAGE as error:
            reason = error.message if isinstance(error, GovernError) else "a line has been edited"
            self.damaged.append(f"{what} are left out, since {SCRATCH}/ has been changed: {reason}.")
            return {}
