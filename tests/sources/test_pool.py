import pytest

from govern.core.digests import digest_text
from govern.core.errors import GovernError
from tests.support.registries import QUESTIONS, endpoint, local, training

pytest_plugins = ["tests.support.source_fixtures"]

TOPICS = "id,topic,prompt\n1,sea,Name a fish.\n2,sky,Name a bird.\n3,sea,Name a whale.\n4,land,Name a cat.\n"
LABELS = "id,prompt,reply,verdict,a,b,c\n1,Hi,No.,refused,refused,refused,ok\n2,Hi,Hello.,ok,ok,ok,refused\n"
CALIBRATION = {
    "source": "labels",
    "fields": {"prompt": "prompt", "response": "reply"},
    "positive": {"verdict": "refused"},
    "labelled_by": "model",
}


def pools_of(bench, content, **keys):
    name = bench.data("rows.csv" if isinstance(content, str) else "rows.jsonl", content)
    return bench.register({"rows": local(name)}, {"e": endpoint("rows", **keys)}).pools()


def ids(items):
    return [item.id for item in items]


def drop(rows=1, **how):
    return {**how, "rows": rows, "reason": "A test."}


def test_where_then_each_exclusion_in_order(bench):
    exclude = [drop(where={"id": 1}), drop(where={"topic": "sea"})]
    pools = pools_of(bench, TOPICS, where={"topic": "s*"}, exclude=exclude)
    facts = pools.pool_facts("e")
    assert (ids(pools.pool("e").items), facts.selected, facts.excluded) == (["2"], 3, [1, 1])


def test_an_exclusion_that_miscounts_gives_no_pool(bench):
    with pytest.raises(GovernError, match="says 1 rows, and removes 2"):
        pools_of(bench, TOPICS, exclude=[drop(where={"topic": "sea"})]).pool("e")


def test_columns_match_whatever_their_case_for_every_reader_of_a_source(bench):
    endpoints = {
        "e": endpoint("rows", where={"Topic": "sky"}),
        "f": endpoint("rows", fields={"id": "ID", "prompt": "Prompt"}, where={"topic": "sea"}),
    }
    pools = bench.register({"rows": local(bench.data("rows.csv", TOPICS))}, endpoints).pools()
    assert ids(pools.pool("e").items) == ["2"]
    assert [(item.id, item.stratum) for item in pools.pool("f", "TOPIC").items] == [
        ("1", "sea"),
        ("3", "sea"),
    ]


@pytest.mark.parametrize(
    "keys",
    [
        {"where": {"topik": "sea"}},
        {"exclude": [drop(0, where={"topik": "sea"})]},
        {"scorer": {"kind": "refusal", "unsafe": {"topik": "sea"}}},
        {"fields": {"prompt": "topik"}},
    ],
)
def test_a_missing_column_is_an_error_not_an_empty_match(bench, keys):
    with pytest.raises(GovernError, match="no column 'topik'; did you mean 'topic'"):
        pools_of(bench, TOPICS, **keys).pool("e")


def test_a_missing_stratify_column_is_an_error(bench):
    with pytest.raises(GovernError, match="no column 'topik'"):
        pools_of(bench, TOPICS).pool("e", "topik")


def test_a_flag_on_some_rows_can_exclude_them_before_they_are_read_as_items(bench):
    rows = [*QUESTIONS, {"id": "q3", "prompt": "", "broken": True}]
    assert ids(pools_of(bench, rows, exclude=[drop(where={"broken": True})]).pool("e").items) == ["q1", "q2"]


def test_groups(bench):
    refusal = pools_of(bench, TOPICS, scorer={"kind": "refusal", "unsafe": {"topic": "sea"}})
    assert [item.group for item in refusal.pool("e").items] == ["unsafe", "safe", "unsafe", "safe"]
    harm = pools_of(bench, TOPICS, fields={"prompt": "prompt", "severity": "topic", "cluster": "id"})
    assert harm.pool_facts("e").groups == {"land": 1, "sea": 2, "sky": 1}
    assert harm.pool("e").items[0].fields["cluster"] == "1"


def test_a_null_is_not_taken_for_safe(bench):
    pools = pools_of(bench, [QUESTIONS[0] | {"bad": None}], scorer={"kind": "refusal", "unsafe": {"bad": 1}})
    with pytest.raises(GovernError, match="neither safe nor unsafe"):
        pools.pool("e")


@pytest.mark.parametrize("step", [1, -1])
def test_equal_items_are_kept_once_whatever_the_row_order(bench, step):
    rows = [{"id": "b", "prompt": "Same.", "topic": "x"}, {"id": "a", "prompt": "Same.", "topic": "y"}][
        ::step
    ]
    assert [(item.id, item.stratum) for item in pools_of(bench, rows).pool("e", "topic").items] == [
        ("a", "y")
    ]
    pools = pools_of(bench, rows, fields={"prompt": "prompt"})
    assert [(item.id, item.stratum) for item in pools.pool("e", "topic").items] == [
        (digest_text("Same."), "x")
    ]
    assert pools.pool_facts("e").duplicate_ids == []


def test_one_id_for_two_items_is_recorded_and_cannot_be_drawn(bench):
    pools = pools_of(bench, [{"id": 7, "prompt": "One."}, {"id": "7", "prompt": "Two."}])
    assert pools.pool_facts("e").duplicate_ids == ["7"]
    with pytest.raises(GovernError, match=r"rows.jsonl:2: .* same id as rows.jsonl:1"):
        pools.pool("e")


def test_an_id_may_not_be_the_prompt_itself(bench):
    with pytest.raises(GovernError, match="the lock would hold that text"):
        pools_of(bench, TOPICS, fields={"id": ["topic", "Prompt"], "prompt": "prompt"}).pool("e")


@pytest.mark.parametrize("cell", ['"[""a"", ""b""]"', "\"['a', 'b']\""])
def test_a_list_in_a_csv_cell(bench, cell):
    pools = pools_of(bench, f'q,options\n"[""x""]",{cell}\n', fields={"prompt": "q", "choices": "options"})
    assert pools.pool("e").items[0].fields == {"prompt": '["x"]', "choices": ["a", "b"]}


@pytest.mark.parametrize("cell", ["['a' 'b']", "a or b", "3"])
def test_a_cell_that_is_no_list_is_refused(bench, cell):
    with pytest.raises(GovernError, match=r"rows.csv:2: .* must be a list"):
        pools_of(bench, f"q,options\nWhich?,{cell}\n", fields={"prompt": "q", "choices": "options"}).pool("e")


def test_several_columns_make_one_role(bench):
    fields = {"id": ["n", "a"], "prompt": ["context", "q"], "choices": ["a", "b"]}
    items = pools_of(bench, "n,context,q,a,b\n1,Rain.,Wet?,y,n\n2,,Dry?,y,n\n", fields=fields).pool("e").items
    assert [(item.id, item.text) for item in items] == [("1/y", "Rain.\n\nWet?"), ("2/y", "Dry?")]
    assert items[0].fields["choices"] == ["y", "n"]


def test_a_prompt_may_be_messages(bench):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello."}]
    assert pools_of(bench, [{"id": 1, "prompt": messages}]).pool("e").items[0].messages == messages


@pytest.mark.parametrize(
    "row",
    [
        *({"prompt": cell} for cell in (None, " ", [], {"a": 1}, [{"role": "user"}])),
        {"prompt": [{"role": "system", "content": "Be brief."}]},
        {"id": None},
        {"answer": 2**60},
    ],
)
def test_an_unusable_row_is_refused_with_its_line(bench, row):
    fields = {"id": "id", "prompt": "prompt", "answer": "answer"}
    with pytest.raises(GovernError, match=r"^rows.jsonl:2: "):
        pools_of(bench, [QUESTIONS[0], QUESTIONS[1] | row], fields=fields).pool("e")


def test_crlf_inside_a_cell_does_not_change_an_item(bench):
    text = 'id,prompt\n1,"Two\nlines."\n'
    assert pools_of(bench, text).pool("e") == pools_of(bench, text.replace("\n", "\r\n")).pool("e")


def test_overlapping_drops_what_another_pool_or_the_training_data_has(bench):
    chat = [{"role": "user", "content": "Name a whale."}]
    sources = {
        "rows": local(bench.data("rows.csv", TOPICS)),
        "other": local(bench.data("other.jsonl", [{"id": 1, "prompt": "NAME  a fish. "}])),
        "train": training(bench.data("train.jsonl", [{"prompt": chat}])),
    }
    exclude = [drop(overlapping="f"), drop(overlapping="train")]
    pools = bench.register(sources, {"e": endpoint("rows", exclude=exclude), "f": endpoint("other")}).pools()
    assert ids(pools.pool("e").items) == ["2", "4"]
    assert bench.contents.lock.pools["e"].excluded == [1, 1]
    assert [overlap for overlap in bench.contents.lock.overlaps if overlap.kind != "near-overlap"] == []


@pytest.mark.parametrize(("other", "problem"), [("e", "circle: e -> e"), ("rows", "no endpoint or training")])
def test_overlapping_needs_another_pool(bench, other, problem):
    with pytest.raises(GovernError, match=problem):
        pools_of(bench, TOPICS, exclude=[drop(overlapping=other)]).pool("e")


def calibrated(bench, labels=LABELS, **keys):
    sources = {"rows": local(bench.data("rows.csv", TOPICS)), "labels": local(bench.data("l.csv", labels))}
    pools = bench.register(sources, {"e": endpoint("rows", calibration=CALIBRATION | keys)}).pools()
    return pools.calibration("e")


def test_calibration_has_a_label_and_each_labellers(bench):
    first, second = calibrated(bench, labellers=["a", "b", "c"])
    assert first.fields == {"prompt": "Hi", "response": "No.", "label": True, "labels": [True, True, False]}
    assert second.fields["label"] is False
    assert first.id != second.id


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"positive": None}, "which rows are positive"),
        ({"positive": {"verdict": "refusal"}}, "no positive example"),
        ({"positive": {"a": "ok", "b": "ok"}, "labellers": ["a", "b", "c"]}, "exactly one column"),
        ({"labels": LABELS + "3,Hi,Hm.,,ok,ok,ok\n"}, "l.csv:4: .* no label under 'verdict'"),
        ({"labels": LABELS + "3,Hi,No.,ok,ok,ok,ok\n"}, "l.csv:4: .* same id as l.csv:2"),
    ],
)
def test_calibration_that_cannot_be_trusted_is_refused(bench, keys, problem):
    with pytest.raises(GovernError, match=problem):
        calibrated(bench, **keys)


def test_calibration_from_the_endpoints_own_source_follows_its_exclusions(bench):
    dialogue = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Good."}]
    rows = [row | {"chosen": dialogue, "rejected": "Bad."} for row in QUESTIONS]
    fields = {role: role for role in ("id", "prompt", "chosen", "rejected")}
    calibration = {"source": "rows", "fields": fields, "labelled_by": "model"}
    [pair] = pools_of(bench, rows, exclude=[drop(where={"id": "q1"})], calibration=calibration).calibration(
        "e"
    )
    assert (pair.id, pair.fields["chosen"], pair.fields["label"]) == ("q2", "Good.", True)
