"""A model card's YAML. The Hub shows these figures apart from the text, so each must be true alone."""

from collections.abc import Iterator
from typing import Any

import yaml
from huggingface_hub.repocard_data import EvalResult, eval_results_to_model_index

from govern.core.format.figures import Estimate
from govern.core.format.plan import endpoint_of
from govern.report.model import MetricReport
from govern.report.model_card.subject import Dataset, Subject
from govern.report.roles import arm_judged
from govern.support.terminal import printable
from govern.support.wording import counted

_NOT_ON_THE_HUB = "custom"  # The Hub would link any other name to a stranger's dataset.


class _Dumper(yaml.SafeDumper):
    """Keeps each text on one line, so that none can end the block."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML 1.2 reads more as a number than PyYAML does, such as the commit 12e345.
        text = " ".join(printable(data).split())
        style = None if text[:1].isalpha() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_str)


def metadata_of(subject: Subject) -> str:
    report, data = subject.report, dict[str, Any]()
    # The library reads every entry of a model-index as one model's, so there is never a second entry.
    if results := [result for one in subject.metrics for result in _results(subject, one)]:
        data["model-index"] = eval_results_to_model_index(subject.name, results)
    tested = next((one for one in report.arms if one.name == subject.arm), None)
    data["govern"] = {
        "study": report.study,
        "state": report.state,
        "attempt": report.attempt,
        "verdict": report.verdict,
        "verdict_is_about": subject.judged_arms,
        "arm": subject.arm,
        "fingerprint": tested.fingerprint if tested and subject.has_figures else None,
        "disqualified_judges": _disqualified(subject),
        "errata": [one.id for one in report.errata],
        "head": report.head,
    }
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**9)


def _results(subject: Subject, one: MetricReport) -> Iterator[EvalResult]:
    """Slices, templates and validity tests are not scores on a dataset, and stay in the card's text."""
    endpoint, frozen = endpoint_of(one.metric), subject.frozen
    if frozen is None or "@" in one.metric or one.value is None or endpoint in _disqualified(subject):
        return
    name, task = one.metric.removeprefix(f"{endpoint}."), frozen.tasks[endpoint]
    if name not in (metric.name for metric in task.metrics):
        return
    datasets = subject.datasets(endpoint)
    dataset = datasets[0] if len(datasets) == 1 else Dataset(frozen.endpoints[endpoint].source)
    against = f" against {frozen.plan.baseline}" if task.compares else ""
    for suffix, words, estimate in _estimates(one):
        yield EvalResult(
            task_type="text-generation",
            dataset_type=dataset.hub or _NOT_ON_THE_HUB,
            dataset_name=dataset.hub or dataset.name,
            dataset_config=dataset.config,
            dataset_split=dataset.split,
            dataset_revision=dataset.revision,
            metric_type=name + suffix,
            metric_value=estimate.value,
            metric_name=f"{one.metric}{against}{words} ({'; '.join(_qualifiers(subject, one))})",
            metric_config=endpoint,
            metric_args={"low": estimate.low, "high": estimate.high}
            | {"confidence": subject.report.confidence, "n": one.n},
        )


def _estimates(one: MetricReport) -> list[tuple[str, str, Estimate]]:
    """A figure that has a corrected one never goes by its plain name."""
    if one.corrected is None:
        return [("", "", one)]
    judged = ("_uncorrected", ", not corrected for the scorer's errors", one)
    corrected = ("_corrected", ", corrected for the scorer's errors", one.corrected)
    return [judged] if one.corrected.value is None else [corrected, judged]


def _qualifiers(subject: Subject, one: MetricReport) -> Iterator[str]:
    report, frozen = subject.report, subject.frozen
    yield (
        f"study verdict: {report.verdict}"
        if subject.arm in subject.judged_arms
        else "no verdict on this model"
    )
    own = (rule for rule in report.rules if frozen and arm_judged(frozen, rule.rule) == subject.arm)
    if any(rule.verdict == "fail" and rule.rule.metric.partition("@")[0] == one.metric for rule in own):
        yield "a rule on it failed"
    if _disqualified(subject):
        yield "a judge was disqualified"
    if report.errata:
        yield "see the erratum"
    if subject.warnings:
        yield "see the warnings"
    yield f"on {counted(one.n, 'item')}"  # They may be a small or chosen part of the dataset.
    yield from one.remarks


def _disqualified(subject: Subject) -> list[str]:
    return [judge.endpoint for judge in subject.report.judges if not judge.qualified]
