"""A rate, or a difference of rates, with a scorer's measured errors taken out.

Say that a scorer flags a share `sensitivity` of the true positives, and `alarms` of the true negatives. It
then shows a true rate t as t * sensitivity + (1 - t) * alarms, and a true difference t as
t * (sensitivity - alarms). The estimate solves that for t (Rogan and Gladen 1978).
The interval holds every t that the three measurements cannot rule out together (Fieller's method), with
their margins added as squares (Zou and Donner 2008).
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
            reach = hypot(
                margin(judged, side),
                margin(sensitivity, -side * (truth - unjudged[0])),
                margin(alarms, -side * (whole - truth - unjudged[1])),
            )
            return side * (truth * skill + whole * alarms.value - seen) > reach

        if not is_ruled_out(limit):
            return limit
        return side * crossing(lambda turned: is_ruled_out(side * turned), side * value, side * limit)

    return Interval(value, end(-1, least), end(1, 1.0), method)


def margin(interval: Interval, factor: float) -> float:
    """How much larger `factor` times the true value could be than `factor` times the estimate."""
    return factor * ((interval.high if factor > 0 else interval.low) - interval.value)
