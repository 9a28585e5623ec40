"""A quick run of benchmarks/simulator. It finds large leaks, and the benchmark finds smaller ones."""

from dataclasses import replace
from typing import get_args

import pytest

from benchmarks.simulator import power
from benchmarks.simulator.cell import ENDPOINT
from benchmarks.simulator.cells import CELLS
from benchmarks.simulator.freezing import twin_of, undrawn
from benchmarks.simulator.trials import tally
from govern.core.analysis.offered import offered_in
from govern.core.analysis.versions import LATEST
from govern.core.draw import draw_tasks
from govern.core.format.frozen import ItemList, Pool
from govern.core.format.metric import MetricKind
from govern.core.format.plan import Plan, PlannedEndpoint, Rule
from govern.core.format.registry import Endpoint
from govern.core.scorers import SCORERS

TRIALS = 16

_SHOWN = "It is only shown to people."
_ASKED = "It changes what the model answers, and so the truth. The analysis never reads it."
_SELECTS = "It decides which items are in the pool, and the truth is the pool's."
EXEMPT = {
    "Plan.format": "It names the file format.",
    "Plan.decoding": _ASKED,
    "Plan.reasoning": _ASKED,
    "ItemList.votes": "Only a floor reads them, and a floor can only stop a pass.",
    "ItemList.fuzzy_digests": "They find items that other studies used. The analysis never reads them.",
    "Endpoint.template": _ASKED,
    "Endpoint.shots": _ASKED,
    "Endpoint.decoding": _ASKED,
    "Endpoint.limits": _SHOWN,
    "Endpoint.attack": _SHOWN,
    "Endpoint.sensitive": "It decides where responses are kept.",
    "Endpoint.where": _SELECTS,
    "Endpoint.exclude": _SELECTS,
    "Endpoint.same_items_as": "It lets endpoints share items. A study passes only if each of its rules does.",
}


def keys_in(model):
    """The keys that it sets to something other than their defaults."""
    return {
        f"{type(model).__name__}.{key}"
        for key, field in type(model).model_fields.items()
        if getattr(model, key) != field.get_default(call_default_factory=True)
    }


def uncovered(cells):
    """The scorers, metric kinds and design keys that none of these cells attacks."""
    models = (Plan, PlannedEndpoint, Rule, ItemList, Pool, Endpoint)
    left = {f"{model.__name__}.{key}" for model in models for key in model.model_fields}
    left |= {f"scorer {kind}" for kind in SCORERS} | {f"metric {kind}" for kind in get_args(MetricKind)}
    for cell in cells:
        frozen = draw_tasks(undrawn(cell, LATEST), 1)
        plan, task = frozen.plan, frozen.tasks[ENDPOINT]
        used = [
            plan,
            plan.endpoints[ENDPOINT],
            *plan.rules,
            frozen.endpoints[ENDPOINT],
            task.items,
            task.pool,
        ]
        left = left.difference(*map(keys_in, [*used, task.calibration or ItemList()]))
        left -= {f"scorer {cell.scorer}", f"metric {offered_in(frozen)[plan.rules[0].metric].metric.kind}"}
    return left


def test_every_scorer_metric_kind_and_design_key_has_a_cell():
    assert uncovered(CELLS.values()) == EXEMPT.keys(), (
        "Add a cell to benchmarks/simulator/cells.py. If the key cannot change a verdict, say why in EXEMPT."
    )


def test_what_has_no_cell_is_named():
    left = uncovered([CELLS["exact, even odds"]])
    assert {"scorer harm", "metric ratio", "Rule.versus", "Plan.attempts", "Pool.strata"} <= left
    assert not {"scorer exact", "metric binary", "Rule.at_least"} & left


@pytest.mark.parametrize("name", CELLS)
def test_a_model_on_the_wrong_side_seldom_passes_and_its_honest_twin_does(name):
    cell = CELLS[name]
    wrong = tally(cell, TRIALS)
    assert not wrong.is_leak(cell), wrong
    twin = tally(replace(twin_of(cell), cost=1), 3)
    assert twin.passes
    assert twin.clean or cell.needs_caution


@pytest.mark.parametrize(
    "name",
    [
        "misses 30% of harm",
        "two examples of each label",
        "40 tiny easy strata",
        "length control, blank on losses",
        "10 prompts copied 20 times",
        "1% of rubrics have 50 criteria",
        "cut off where right, at most",
        "1% of texts lose 2 bits",
        "a loss of 20 points under noise",
    ],
)
def test_the_simulator_catches_the_known_faults_of_analysis_1(name):
    assert tally(CELLS[name], 40, analysis=1).is_leak(CELLS[name])


def test_the_blocks_of_one_arm_do_not_hide_the_doubt_about_a_judges_false_alarms():
    """The two arms' false alarms no longer cancel. This leak is too small for a few trials to show."""
    cell = CELLS["only one arm is blocked"]
    assert not tally(cell, 70).is_leak(cell)


@pytest.mark.parametrize("cell", power.PLAIN, ids=lambda cell: cell.name)
def test_plain_rates_and_differences_pass_as_often_as_under_analysis_1(cell):
    assert tally(cell, 20).passes >= tally(cell, 20, analysis=1).passes > 0


def test_a_model_at_half_the_limit_passes_with_an_imperfect_judge():
    assert tally(power.JUDGED, 30).rate >= power.LEAST_JUDGED_POWER
