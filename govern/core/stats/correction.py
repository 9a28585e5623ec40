"""A rate, or a difference of rates, with a scorer's measured errors taken out.

Say that a scorer flags a share `sensitivity` of the true positives, and `alarms` of the true negatives. It
then shows a true rate t as t * sensitivity + (1 - t) * alarms, and a true difference t as
t * (sensitivity - alarms). The estimate solves that for t (Rogan and Gladen 1978).
The interval holds every t that the three measurements cannot rule out together (Fieller's method), with
their margins added as squares (Zou and Donner 2008), except for margins that nearly reach 0 or 1.
"""

from math import hypot

from govern.core.stats.distributions import crossing
from govern.core.stats.interval import Interval


def corrected(
    judged: Interval,
    sensitivity: Interval,
    alarms: Interval,
    *,
    paired: bool,
    unjudged: tuple[float, float] = (0.0, 0.0),
) -> Interval | None:
    """None where the scorer did no better than chance, so that its verdicts say nothing.

    `unjudged` is the shares of known positives and known negatives that `judged` counts at the measured
    error rates, since the scorer never saw them. For a difference, it is our shares minus the other arm's.
    """
    skill, least, whole = sensitivity.value - alarms.value, -1.0 if paired else 0.0, 0 if paired else 1
    if skill <= 0:
        return None
    value = min(1.0, max(least, (judged.value - whole * alarms.value) / skill))
    method = f"Rogan-Gladen, {judged.method}"
    if skill <= hypot(margin(sensitivity, -1), margin(alarms, 1)):  # It may be no better than chance.
        return Interval(value, least, 1.0, method)

    def end(side: int, limit: float) -> float:
        # A figure outside what the scorer could show is moved to the nearest that it could, if that is wider.
        seen = side * max(side * judged.value, side * (value * skill + whole * alarms.value))

        def is_ruled_out(truth: float) -> bool:
            reach = _combined(
                split_margin(judged, side, least),
                split_margin(sensitivity, -side * (truth - unjudged[0])),
                split_margin(alarms, -side * (whole - truth - unjudged[1])),
            )
            return side * (truth * skill + whole * alarms.value - seen) > reach

        if not is_ruled_out(limit):
            return limit
        return side * crossing(lambda turned: is_ruled_out(side * turned), side * value, side * limit)

    return Interval(value, end(-1, least), end(1, 1.0), method)


def margin(interval: Interval, factor: float) -> float:
    """How much larger `factor` times the true value could be than `factor` times the estimate."""
    return factor * ((interval.high if factor > 0 else interval.low) - interval.value)


def split_margin(interval: Interval, factor: float, least: float = 0.0) -> tuple[float, float]:
    """A margin as the part that is added in full, and the part that is added as a square.

    Squares assume that a margin grows with the confidence. One that nearly reaches the end of the scale
    cannot, and as a square it would let 3 false alarms in 60 examples hide the items' own margin.
    The cube is no theorem: benchmarks/correction.py measures that it is enough.
    """
    whole, room = margin(interval, factor), factor * ((1.0 if factor > 0 else least) - interval.value)
    share = min(1.0, whole / room) ** 3 if room > 0 else 0.0
    return share * whole, (1 - share) * whole


def _combined(*margins: tuple[float, float]) -> float:
    return sum(added for added, _ in margins) + hypot(*(squared for _, squared in margins))
