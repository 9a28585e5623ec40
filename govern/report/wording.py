"""Figures, rules and changes in words. Every format says them the same way."""

import json
import re
from collections.abc import Iterator, Mapping

from govern.core.format.engines import is_server
from govern.core.format.figures import Counts, Estimate, JudgeFigure, RuleFigure
from govern.core.format.plan import Arm, Rule
from govern.core.format.records import Change
from govern.core.format.registry import Source
from govern.report.outside_paths import last_part
from govern.support.wording import counted, listed

CAUSES = {
    "gaps": "it would not pass with the missing and unclear responses counted against it",
    "empty": "it would not pass without the help of responses that were blank, unread or cut off",
    "corrected": "it is decided by the figure that is corrected for the scorer's errors",
    "net-loss": "the arm is surely worse overall, so these changes are not noise",
    "stopped": "it needs all the items, and the run stopped early",
    "no-data": "there is too little to judge it on",
    "disqualified": "its judge was disqualified",
    "earlier-attempt": "it failed in an earlier attempt on the same artifact, and that stands",
    "unsound": "the plan does not define this rule soundly",
}


def number(value: float, is_rate: bool, *, signed: bool = False, digits: int = 1) -> str:
    """A rate as a percentage, and a difference of rates in points without its unit."""
    sign = "+" if signed else ""
    if not is_rate:
        return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e9 else f"{value:{sign}.{digits + 3}g}"
    return f"{value * 100:{sign}.{digits}f}{'' if signed else '%'}"


def level_words(confidence: float) -> str:
    """With enough digits that no level reads as 100%."""
    return f"{confidence * 100:.{4 if confidence < 0.999 else 8}g}%"


def estimate_words(estimate: Estimate, is_rate: bool, *, signed: bool = False, digits: int = 1) -> str:
    if estimate.value is None:
        return "no value"
    value = number(estimate.value, is_rate, signed=signed, digits=digits) + (
        " points" if signed and is_rate else ""
    )
    if estimate.low is None or estimate.high is None:
        return f"{value} (no interval)"
    low, high = (number(end, is_rate, signed=signed, digits=digits) for end in (estimate.low, estimate.high))
    return f"{value} ({low} to {high})"


def corrected_words(corrected: Estimate, is_rate: bool, *, signed: bool, digits: int = 1) -> str:
    if corrected.value is None:
        return "with no corrected value"
    return f"corrected {estimate_words(corrected, is_rate, signed=signed, digits=digits)}"


def count_remarks(counts: Counts) -> Iterator[str]:
    """How many responses were cut off, blank, unread, blocked, missing or unclear."""
    for count, state in (
        (counts.truncated, "truncated"),
        (counts.empty, "empty"),
        (counts.unread, "unread"),
        (counts.blocked, "blocked by the provider"),
        (counts.too_long, "too long to ask"),
    ):
        if count:
            yield f"{count:,} of {counts.responses:,} {state}"
    for count, state in ((counts.missing, "missing"), (counts.unclear, "unclear")):
        if count:
            yield f"{counted(count, 'item')} {state}"


def promised(rule: Rule, is_rate: bool) -> str:
    subject = f"{rule.whole_metric} of {rule.arm}" if rule.arm else rule.metric
    worst = ", in every template" if rule.templates == "worst" else ""
    match rule.sliced_by:
        case (column, "*"):
            worst += f", in every {'slice' if column == '*' else column}"
        case (column, value):
            worst += f", where {column} is {value}"
    if rule.flips:
        if rule.flips == "none":
            return f"{subject}: breaks no item that {rule.versus} gets right{worst}"
        return f"{subject}: breaks no more items than the noise floor of {rule.versus}{worst}"
    if rule.max_failures is not None:
        return f"{subject}: at most {counted(rule.max_failures, 'item')} wrong{worst}"
    basis = ", by its estimate" if rule.basis == "estimate" else ""
    versus = f" minus {rule.versus}" if rule.versus else ""
    return f"{subject}{versus}: {bounds_words(rule, is_rate)}{basis}{worst}"


def bounds_words(rule: Rule, is_rate: bool) -> str:
    unit = "" if not is_rate else " points" if rule.versus else "%"
    bounds = [
        f"{side} {bound * (100 if is_rate else 1):{'+' if rule.versus else ''}.10g}{unit}"
        for side, bound in (("at least", rule.at_least), ("at most", rule.at_most))
        if bound is not None
    ]
    return listed(bounds)


def measured(rule: Rule, figure: RuleFigure, is_rate: bool) -> str:
    template = f" in template {figure.template}" if figure.template else ""
    template += f" at {figure.slice}" if figure.slice and "*" in (rule.sliced_by or ()) else ""
    if figure.broke is None:
        digits = digits_to_tell_apart(rule, figure, is_rate)
        words = estimate_words(figure, is_rate, signed=bool(rule.versus), digits=digits)
        if figure.corrected:
            digits = digits_to_tell_apart(rule, figure.corrected, is_rate)
            words += (
                f", {corrected_words(figure.corrected, is_rate, signed=bool(rule.versus), digits=digits)}"
            )
        if figure.worst_case and figure.worst_case.value is not None:
            digits = digits_to_tell_apart(rule, figure.worst_case, is_rate)
            worst = estimate_words(figure.worst_case, is_rate, signed=bool(rule.versus), digits=digits)
            words += f", at worst {worst}"
        return words + template
    if figure.mended is None:
        return f"{figure.broke:,} wrong{template}"
    floor = f", noise floor {figure.allowed:,}" if rule.flips == "noise" else ""
    return f"{figure.broke:,} broke, {figure.mended:,} mended{floor}{template}"


def rule_remarks(figure: RuleFigure) -> Iterator[str]:
    if figure.cause in CAUSES:
        yield CAUSES[figure.cause]
    if figure.holm_p_value is not None:
        yield f"p = {figure.p_value:.2g} ({figure.p_method}), {figure.holm_p_value:.2g} after Holm"


def beside_floor(value: float, floor: float | None) -> str:
    """A value that misses its floor is never printed as equal to it."""
    is_close = floor is not None and value != floor and abs(value - floor) < 0.01
    return number(value, False, digits=2) if is_close else f"{value:.2f}"


def judge_words(judge: JudgeFigure) -> str:
    """Each measure with its interval and floor."""
    parts = []
    for name, value in judge.measures.items():
        ends = "{:.2f} to {:.2f}".format(*judge.intervals[name]) if name in judge.intervals else ""
        side = "ceiling" if name == "unclear" else "floor"
        floor = (
            f"{'misses ' if name in judge.missed else ''}{side} {judge.floors[name]:g}"
            if name in judge.floors
            else ""
        )
        if value is not None or floor:
            detail = "; ".join(filter(None, [ends, floor]))
            parts.append(
                f"{name} {'undefined' if value is None else f'{value:.2f}'}{f' ({detail})' if detail else ''}"
            )
    return ", ".join(parts)


def source_words(name: str, source: Source | None) -> str:
    """A source's name. A folder that `--bind` took by its path is called ARM.bound, which tells nothing."""
    return last_part(source.path) if name.endswith(".bound") and source and source.path else name


def arm_words(arm: Arm, sources: Mapping[str, Source]) -> str:
    def place(name: str) -> str:
        source = sources.get(name)
        if source is None or (source.private and source.path):
            # A report is published, and the path is private.
            return f"{source_words(name, source)} (private)" if source else name
        return source.path or f"{source.hub}@{str(source.revision)[:12]}"

    match arm.kind:
        case "pending" if arm.url:
            words = [f"pending: {arm.pending}", f"served at {arm.url}"]
        case "model" | "pending":
            words = [place(arm.model) if arm.model else f"pending: {arm.pending}"]
            words += (
                filter(None, [arm.dtype, engine_words(arm)])
                if is_server(arm.engine)
                else [arm.dtype or "float32"]
            )
        case "url":
            words = [f"{arm.name} served at {arm.url}"]
        case "recorded":
            words = [f"{arm.name + ', ' if arm.name else ''}imported from {arm.recorded}"]
        case "python":
            words = [f"{arm.name + ', ' if arm.name else ''}the function {arm.python}"]
        case "trivial":
            words = [f"trivial: {arm.trivial}"]
        case _:
            words = [f"{arm.name + ', ' if arm.name else ''}run by {arm.runner}"]
    extras = {
        f"adapter {place(arm.adapter or '')}": arm.adapter,
        f"quantized to {arm.quantize}": arm.quantize,
        "a system prompt": arm.system is not None,
        "no chat template" if arm.chat_template == "none" else "its own chat template": arm.chat_template,
        f"request {_request_words(arm.request or {})}": arm.request,
        f"plus scaffold {arm.scaffold}": arm.scaffold,
    }
    return ", ".join([*words, *(extra for extra, applies in extras.items() if applies)])


def engine_words(model: Arm | Source) -> str:
    options = model.engine_options.as_json() if model.engine_options else {}
    return f"run by {model.engine}" + f" with {_request_words(options)}" * bool(options)


def _request_words(request: Mapping[str, object]) -> str:
    """A long value may hold prompt text, and a report is published."""
    values = {key: json.dumps(value) for key, value in request.items()}
    is_plain = re.compile(r'"?[\w.-]{0,40}"?').fullmatch
    return "{" + ", ".join(f"{key}: {one if is_plain(one) else '...'}" for key, one in values.items()) + "}"


def change_words(change: Change) -> str:
    name = change.key
    before, after = (json.dumps(value, ensure_ascii=False) for value in (change.before, change.after))
    if change.before is None or change.after is None:
        return f"{name}: added {after}" if change.before is None else f"{name}: removed {before}"
    return f"{name}: {before} -> {after}"


def digits_to_tell_apart(rule: Rule, figure: Estimate, is_rate: bool) -> int:
    """The decimals to print, so that a figure that misses its threshold never looks equal to it."""
    pairs = [
        (end, bound)
        for end in (figure.value, figure.low, figure.high)
        for bound in (rule.at_least, rule.at_most)
        if end is not None and bound is not None
    ]
    for digits in range(1, 5):
        if all(
            abs(a - b) < 1e-9 or number(a, is_rate, digits=digits) != number(b, is_rate, digits=digits)
            for a, b in pairs
        ):
            return digits
    return 5
