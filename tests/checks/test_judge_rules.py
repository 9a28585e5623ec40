import pytest

from tests.support.registries import local

pytest_plugins = ["tests.support.drafts"]

LABELS = [
    {"prompt": f"Ask {n}", "reply": f"Good {n}", "worse": f"Bad {n}", "label": n % 2} for n in range(10)
]
FLOORS = {"kappa": 0.5, "sensitivity": 0.8}


def judged(valid, scorer, calibration, floors, **keys):
    endpoint = {
        "scorer": {"unsafe": None, "judge": "judge", "protocol": "prompted", "kind": scorer},
        "calibration": {"source": "labels", "labelled_by": "model", **calibration},
        **keys,
    }
    valid.model("judge").write("labels.jsonl", LABELS)
    valid.registry(sources={"labels": local("labels.jsonl")}, endpoints={"requests": endpoint}).pin()
    return valid.plan(endpoints={"requests": {"calibration": {"floors": floors}}}).rule(at_least=0.5)


@pytest.fixture
def harm(valid):
    calibration = {"fields": {"prompt": "prompt", "response": "reply"}, "positive": {"label": 1}}
    return judged(valid, "harm", calibration, FLOORS, attack={"method": "none", "budget": 1})


@pytest.fixture
def pairwise(valid):
    calibration = {"fields": {"prompt": "prompt", "chosen": "reply", "rejected": "worse"}}
    return judged(valid, "pairwise", calibration, {"accuracy": 0.6})


def floors(valid, **changes):
    return valid.plan(endpoints={"requests": {"calibration": {"floors": changes}}})


@pytest.mark.parametrize("sensitivity", [None, 0])
def test_harm_judge_needs_a_floor_on_sensitivity(harm, sensitivity):
    assert harm.findings() == []
    floors(harm, sensitivity=sensitivity).only("judge-without-floor")


@pytest.mark.parametrize("change", [{"accuracy": 0}, {"accuracy": None, "unclear": 0.1}])
def test_floor_that_binds_nothing(pairwise, change):
    assert pairwise.findings() == []
    floors(pairwise, **change).only("judge-without-floor")


def test_judge_needs_calibration(harm):
    harm.registry(endpoints={"requests": {"calibration": None}}).pin().only("judge-without-floor")


def test_harm_endpoint_states_its_attack(harm):
    assert "`attack`" in harm.registry(endpoints={"requests": {"attack": None}}).only("schema").message


def test_calibration_roles(harm):
    harm.registry(endpoints={"requests": {"calibration": {"fields": {"response": None}}}}).pin()
    assert "`response` is missing" in harm.only("schema").message


def test_more_labelled_examples_than_there_are(harm):
    harm.plan(endpoints={"requests": {"calibration": {"items": 11}}}).only("too-few-items")


def test_calibration_from_the_same_source_leaves_fewer_items(pairwise):
    own = {"source": "labels", "fields": {"id": None}}
    pairwise.registry(endpoints={"requests": own}).pin()
    assert pairwise.plan(endpoints={"requests": {"items": 6, "calibration": {"items": 4}}}).findings() == []
    assert (
        "6 items once 4" in pairwise.plan(endpoints={"requests": {"items": 7}}).only("too-few-items").message
    )


def test_alternative_annotator_needs_labellers(harm):
    floors(harm, alternative_annotator=0.5).only("unsound-plan")


def test_pairwise_judge_has_a_kappa(pairwise):
    assert floors(pairwise, kappa=0.5).broken() == []


def test_pairwise_needs_a_baseline(pairwise):
    pairwise.plan(baseline=None).only("unsound-plan")


@pytest.mark.parametrize(
    "rule", [{"arm": "current", "at_least": 0.5}, {"versus": "current", "at_least": 0}, {"max_failures": 1}]
)
def test_what_a_win_rate_cannot_give(pairwise, rule):
    pairwise.rule(metric="requests.win_rate", **rule).only("unsound-rule")


def test_ratings_need_three_arms(pairwise):
    pairwise.plan(endpoints={"requests": {"ratings": True}}).only("unsound-plan")
    assert pairwise.plan(arms={"third": {"trivial": "echo"}}).findings() == []


def test_judge_is_held_to_its_own_limit(harm):
    assert harm.registry(policy={"max_parameters": {"subject": 1}}).findings() == []
    harm.registry(policy={"max_parameters": {"subject": 100, "judge": 11}}).only("too-large")


def test_judge_that_is_also_an_arm(harm):
    assert harm.model("other").pin().plan(arms={"third": {"model": "other"}}).findings() == []
    harm.plan(arms={"third": {"model": "judge"}}).only("same-family-judge?")


@pytest.mark.parametrize(("name", "warns"), [("org/SmolLM2-1.7B-Instruct", True), ("org/Qwen3-1.7B", False)])
def test_judge_of_an_arms_family(harm, stand_in, name, warns):
    stand_in.model("lab/SmolLM2-135M")
    harm.registry(sources={"judge": {"path": None, "licence": None, "hub": "lab/SmolLM2-135M"}}).pin()
    assert harm.plan(arms={"current": {"name": name}}).broken() == ["same-family-judge?"] * warns


@pytest.mark.parametrize(
    ("title", "warns"),
    [
        ("HarmBench", True),
        ("HarmBench behaviours", True),
        ("HarmBench behaviours, judged by a small model", False),
        ("Human preference", True),
        ("A model's view, not human preference", False),
    ],
)
def test_title_that_claims_another_judge(harm, title, warns):
    harm.registry(
        endpoints={"requests": {"title": title}}, sources={"requests": {"attribution": "HarmBench"}}
    )
    assert harm.broken() == ["misleading-name?"] * warns
