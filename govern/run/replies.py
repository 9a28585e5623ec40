"""Which part of a reply is scored. It is the same for a local, a served and a recorded arm."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from govern.backends.base import Key, Response
from govern.core.format.records import ReasoningProblem
from govern.run.job import Job
from govern.scorers.blank import is_blank
from govern.scorers.v1.reasoning import strip_reasoning
from govern.sources.item import Item, text_of
from govern.support import reasoning

_MISSING = Response(None, "unknown")


def taken(job: Job, arm: str, key: Key, item: Item | None = None) -> Response:
    """The arm's response, up to its first stop text."""
    return as_taken(job, job.responses(arm).get(key, _MISSING), key, item)


def as_taken(job: Job, response: Response, key: Key, item: Item | None) -> Response:
    text, frozen = response.text, job.frozen
    if text is None:
        # If it was cut off, all its tokens went on reasoning, which the server sends apart from the text.
        return (
            replace(response, text="")
            if frozen.message_handling > 1 and response.finish == "length"
            else response
        )
    if response.scores and frozen.tasks[key.endpoint].scorer.kind in ("task", "imported"):
        return response  # The harness has scored it as it is.
    if item and "prompt" in item.fields and (opened := reasoning.opened_by(text_of(item.messages[-1]))):
        response = replace(response, opening_mark=opened)
    if stops := job.decodings.get(key.endpoint.partition("/")[0], frozen.plan.decoding).stop:
        is_kept, is_cut = frozen.plan.reasoning == "keep", response.finish == "length"
        cut = reasoning.before_stop(text, stops, response.opening_mark, is_kept, is_cut)
        if cut is not None:
            return replace(response, text=cut, finish="stop")
    return response


def scored_text(job: Job, response: Response) -> str:
    """What is scored of a taken response. Every scorer gets a blank one as the empty text."""
    text = response.text or ""
    if job.frozen.plan.reasoning == "strip":
        is_first_rule, is_cut = job.frozen.message_handling == 1, response.finish == "length"
        text = (
            strip_reasoning(text)
            if is_first_rule
            else reasoning.answer_of(response.opening_mark + text, is_cut)
        )
    return "" if is_blank(text) else text


def reasoning_problems_of(job: Job) -> Iterator[ReasoningProblem]:
    """For each arm and endpoint, the signs that reasoning was mistaken for the answer, or the reverse."""
    if job.frozen.message_handling == 1 or job.frozen.plan.reasoning == "keep":
        return
    for arm in (name for name, arm in job.frozen.plan.arms.items() if not arm.trivial):
        for task in job.frozen.tasks:
            if (problem := _problem(job, arm, task)) != ReasoningProblem(arm=arm, endpoint=task):
                yield problem


def _problem(job: Job, arm: str, task: str) -> ReasoningProblem:
    counts: Counter[str] = Counter()
    for key, item in job.asked(task):
        if (response := taken(job, arm, key, item)).text:
            text = response.opening_mark + response.text
            answer = reasoning.answer_of(text)
            counts["unknown"] += reasoning.has_unknown_marks(answer)
            counts["unopened"] += reasoning.closes_unopened(text)
            counts["unmarked"] += answer == text
            counts["answered"] += bool(answer)
            counts["inside"] += bool(response.opening_mark) and not answer
    return ReasoningProblem(
        arm=arm,
        endpoint=task,
        unknown_marks=counts["unknown"],
        # If some replies close a block that they never opened, the others may still be inside it.
        unclosed=counts["unmarked"] if counts["unopened"] else 0,
        never_closed=bool(counts["inside"]) and not counts["answered"],
    )
