"""What the logs of recorded arms and of tasks hold beside the rows that govern made of them."""

import re
from collections.abc import Iterator, Mapping
from statistics import fmean

from govern.backends.base import Key, Response
from govern.core.format.records import LogSummary
from govern.harnesses.reply import GRADED, LEAKED, MORE_REPEATS, REQUEUED, SELF_GRADED
from govern.run.job import Job

_NAME = re.compile(r"[\w,/@.+-]{1,60}", re.ASCII)  # Any other name could be an item's text.
_MOST_SCORES = 8


def summaries_of(job: Job) -> Iterator[LogSummary]:
    if job.frozen.is_format_1:
        return
    for arm, planned in job.frozen.plan.arms.items():
        for name in job.frozen.endpoints if planned.recorded else job.frozen.harness_tasks:
            endpoint = job.frozen.endpoints[name]
            responses = {key: one for key, one in job.responses(arm).brief.items() if key.endpoint == name}
            summary = LogSummary(
                arm=arm,
                endpoint=name,
                scores={} if endpoint.scorer.kind in ("imported", "task") else _means(responses),
                requeued=sum(REQUEUED in one.notes for one in responses.values()),
                model_graded=sum(GRADED in one.notes for one in responses.values()),
                self_graded=sum(SELF_GRADED in one.notes for one in responses.values()),
                leaked=sum(LEAKED in one.notes for one in responses.values()),
                more_repeats=any(MORE_REPEATS in one.notes for one in responses.values()),
            )
            if summary != LogSummary(arm=arm, endpoint=name):
                yield summary


def _means(responses: Mapping[Key, Response]) -> dict[str, float]:
    """The mean of each score. An item counts once however often it was repeated, as it does in Inspect."""
    found: dict[str, dict[str, list[float]]] = {}
    for key, response in responses.items():
        for name, score in response.scores.items():
            if score is not None:
                found.setdefault(name, {}).setdefault(key.id, []).append(score)
    return {
        name if _NAME.fullmatch(name) else f"score-{place}": fmean(map(fmean, found[name].values()))
        for place, name in enumerate(sorted(found)[:_MOST_SCORES], 1)
    }
