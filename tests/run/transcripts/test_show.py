"""The filters of `show`, its CSV, and the texts that it and `view` leave out."""

import csv
import io
import json
import shlex
import shutil
from html import unescape

import pytest

import govern
from govern.site.figures import show_command
from tests.support import gates
from tests.support.raters import awaiting, exported, graded, hand_in
from tests.support.server import ChatServer, Reply, completion
from tests.support.studies import endpoint, marked, outcome, questions, quiz, rule
from tests.support.transcripts import CONVERSATION, LONG, MARKUP_ID, page_data, viewed
from tests.support.verdicts import assert_refused


def show(lab, **filters):
    return govern.show(govern.Workspace(lab.root), "study", **filters)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        (
            {"change": "broke"},
            {(arm, id_) for arm in ("old", "new") for id_ in (MARKUP_ID, "q1", "q2", "trip", "capital")},
        ),
        ({"change": "broke", "slice": "subject=fine art"}, {("old", "q1"), ("new", "q1")}),
        ({"change": "mended", "metric": "quiz.accuracy"}, {("old", "q4"), ("new", "q4")}),
        ({"flips": True, "metric": "shape.accuracy"}, set()),
        ({"flips": True, "arm": "old"}, set()),
        ({"verdict": "wrong", "arm": "old", "endpoint": "quiz"}, {("old", "q4"), ("old", "q5")}),
        ({"verdict": "right", "endpoint": "shape"}, set()),
        ({"verdict": "right", "metric": "shape.valid"}, {("new", "json")}),
        ({"verdict": "partial"}, {("new", "scored")}),
        ({"verdict": "missing"}, {("new", "q3")}),
        ({"search": "ålesund"}, {("new", "q5")}),
        ({"search": "another city"}, {("new", "capital")}),
        ({"search": "9 degrees"}, {("old", "trip"), ("new", "trip")}),
        ({"search": "Which is wet"}, set()),  # Every item has the solved examples.
        (
            {"attempt": 1, "flips": True, "endpoint": "quiz"},
            {(arm, id_) for arm in ("old", "new") for id_ in ("q4", "q5")},
        ),
    ],
)
def test_each_filter_keeps_what_it_says(read, filters, expected):
    items = show(read, **filters).items
    assert {(row["arm"], row["id"]) for row in items} == expected
    assert not any("response" in row for row in items)


def test_the_flips_of_a_rule_are_those_that_it_counted(read):
    counted = read.report("study")["rules"][1]
    printed = read.ok("show", "study", "--metric", "quiz.accuracy", "--arm", "new", "--flips").out
    assert printed.endswith(f"{counted['broke']} broke, {counted['mended']} mended\n")


def test_the_flips_in_each_template_are_those_that_the_report_lists(tmp_path):
    def said(plain, polite):
        return [*marked(plain, template="plain"), *marked(polite, template="polite")]

    # q0 breaks in one template, and is mended in the other.
    arms = {"old": said("1101", "0111"), "new": said("0011", "1101")}
    entry = endpoint(templates={"plain": {"text": "{prompt}"}, "polite": {"text": "Please: {prompt}"}})
    rules = [
        rule(name, f"quiz.accuracy{name[3:]}", versus="old", flips="none") for name in ("all", "one@polite")
    ]
    rules.append(rule("worst", versus="old", flips="none", templates="worst"))
    lab = quiz(tmp_path, arms, rules, entry=entry)
    outcome(lab)
    report, listed = govern.report(lab.root, "study"), {}
    for one in report.rules:
        for items in one.items:
            shown = lab.ok(*shlex.split(show_command(report, one.rule, items))[1:], "--format", "json").json
            assert [flip["id"] for flip in shown["flips"]] == items.ids
            assert {row["template"] for row in shown["items"]} <= {
                items.template or "plain",
                items.template or "polite",
            }
            listed[one.id[:3], items.kind] = items.ids
    assert (listed["all", "broke"], listed["all", "mended"]) == (["q0", "q1", "q2"], ["q0", "q2"])
    assert (listed["one", "broke"], listed["wor", "broke"]) == (["q2"], ["q0", "q1"])


@pytest.mark.parametrize(
    ("filters", "warning"),
    [
        ({"endpoint": "quiz"}, "“quiz” has 1 item with a missing or unclear response"),
        ({"endpoint": "outside"}, "No item can flip on “outside”"),
        ({"arm": "old"}, "under the arm that is tested (new), and not under old"),
        ({"endpoint": "agent", "attempt": 1}, "This is attempt 1, and not the latest attempt"),
        ({"metric": "agent.accuracy"}, None),
    ],
    ids=str,
)
def test_a_list_of_flips_says_what_it_cannot_show(read, filters, warning):
    assert [warning in one for one in show(read, flips=True, **filters).warnings] == [True] * bool(warning)


def test_a_reply_that_was_all_reasoning_is_not_called_edited_and_one_arm_has_no_flips(tmp_path):
    with ChatServer(lambda call: completion(None, "length", model="new")) as server:
        lab = quiz(
            tmp_path, {"new": {"url": server.url, "name": "new"}}, [rule(at_most=1)], rows=questions(2)
        )
        outcome(lab)
    shown = show(lab, text=True)
    assert ({(row["text"], row["response"]) for row in shown.items}, shown.warnings) == ({("signed", "")}, [])
    assert "the plan has no `baseline`" in lab.ok("show", "study", "--flips").err


def test_it_warns_of_a_spot_check_and_then_of_a_withdrawal(tmp_path):
    lab = awaiting(quiz(tmp_path, {"new": marked("1" * 12)}, [rule(at_least=0.2)], planned={"spot_check": 9}))
    assert hand_in(lab, graded(exported(lab))).code == 0
    checked = "The verdicts on “quiz” are the scorer's. The report also goes by people's grades."
    assert show(lab).warnings == [checked]
    lab.ok("withdraw", "study", "--reason", "The wrong model was tested.")
    assert show(lab).warnings == ["This study has been withdrawn.", checked]


def test_the_csv_has_the_verdict_that_it_was_filtered_by(read):
    printed = read.ok("show", "study", "--metric", "shape.valid", "--verdict", "right", "--format", "csv").out
    assert [line["verdict"] for line in csv.DictReader(io.StringIO(printed[1:]))] == ["right", "right"]


@pytest.mark.parametrize(("opened", "text"), [("<think>", "signed"), (5, "changed")])
def test_a_key_that_no_digest_covers_cannot_change_the_part_that_was_scored(read, tmp_path, opened, text):
    lab = read.copy(tmp_path)
    (path,) = lab.root.glob(".govern/studies/study/attempt-2-*/**/responses-*-old.jsonl")
    first, *lines = path.read_text().splitlines()
    edited = (json.dumps(json.loads(line) | {"opening_mark": opened, "finish": "length"}) for line in lines)
    path.write_text("\n".join([first, *edited, ""]))
    rows = show(lab, text=True, arm="old", endpoint="quiz").items
    assert {(row["text"], row.get("scored")) for row in rows} == {(text, None)}


def test_a_blocked_prompt_flips_as_the_report_counts_it(tmp_path):
    def script(call):
        is_blocked = call.body["model"] == "new" and "3" in call.prompt
        return completion(None, "content_filter", model="new") if is_blocked else "Here is how it is done."

    with ChatServer(script) as server:
        arms = {name: {"url": server.url, "name": name} for name in ("old", "new")}
        entry = endpoint({"kind": "refusal", "unsafe": {"id": "q0"}}, {})
        rules = [rule(metric="quiz.safe_refusal", versus="old", flips="none")]
        lab = quiz(tmp_path, arms, rules, rows=questions(5), entry=entry)
        assert outcome(lab)["rules"][0]["broke"] == 1
    assert [flip.id for flip in show(lab, change="broke").flips] == ["q3"]


def test_a_filter_that_names_nothing_is_refused(read):
    assert_refused(read.govern("show", "study", "--slice", "subject=lwa"), "subject=fine art, subject=law")
    assert_refused(read.govern("view", "study", "--no-open", "--verdict", "fail"), "right, wrong")
    assert_refused(
        read.govern("show", "study", "--metric", "shape.valid", "--endpoint", "quiz"), "not a metric of"
    )
    assert_refused(read.govern("show", "study", "--search", "a\nb"), "line break")


def test_a_transcript_is_whole(read):
    rows = {row["id"]: row for row in show(read, text=True, arm="new").items}
    assert (
        rows["trip"]["messages"] == CONVERSATION and rows["trip"]["tools"][0]["function"]["name"] == "weather"
    )
    assert json.loads(rows["trip"]["answer"])["arguments"] == {"city": "Oslo"}
    assert (rows["letter"]["answer"], rows["json"]["answer"], rows["q3"]["scored"]) == (
        "Blood",
        "[1]",
        "Oslo",
    )
    assert "B. Blood" in rows["letter"]["messages"][0]["content"]
    assert "Which is wet?" in rows["letter"]["with_examples"][0]["content"]


def test_csv_is_safe_in_a_spreadsheet_and_loses_nothing(read):
    printed = read.ok("show", "study", "--format", "csv").out
    assert printed.startswith("\ufeff") and "\x1b" not in printed and "\x00" not in printed
    lines = list(csv.DictReader(io.StringIO(printed[1:])))
    assert len(lines) == len(show(read).items)
    cells = [cell for line in lines for cell in line.values()]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) or len(cell) > 32_767 for cell in cells)
    assert {"'=1+1", f"'{MARKUP_ID}"} <= set(cells)
    long = next(line for line in lines if line["response 2"])
    assert long["response"] + long["response 2"] == LONG
    assert [long[name] for name in ("verdict", "change", "slices.subject")] == ["wrong", "broke", "law"]
    assert "Oslo" not in read.ok("show", "study", "--format", "csv", "--no-text").out


@pytest.mark.parametrize(
    ("file", "old", "new", "warning", "kept"),
    [
        (
            "responses-*-new.jsonl",
            "ÅLESUND",
            "EDITED",
            "do not match the signed digests are left out: 1 of",
            "Question 5",
        ),
        ("responses-*-new.jsonl", '"finish"', '"EDITED"', "The responses of new are left out", "Question 5"),
        ("items.jsonl", "Question 5", "EDITED", "The prompts are left out", "ÅLESUND"),
        ("verdicts.jsonl", "}\n", "EDITED\n", "verdicts.jsonl:2", "It is Bergen"),
    ],
)
def test_an_edited_text_is_left_out_with_a_warning(read, tmp_path, file, old, new, warning, kept):
    lab = read.copy(tmp_path)
    (path,) = lab.root.glob(f".govern/studies/study/attempt-2-*/**/{file}")
    first, rest = path.read_text().split("\n", 1)
    path.write_text(f"{first}\n{rest.replace(old.replace('Å', chr(92) + 'u00c5'), new, 1)}")
    done, page = lab.ok("show", "study"), viewed(lab)
    assert warning in done.err and warning in " ".join(page_data(page)[0]["warnings"])
    assert all(kept in text and "EDITED" not in text for text in (done.out, page.read_text()))


def test_a_clone_says_that_it_has_no_texts_and_stays_clean(read, tmp_path):
    lab = read.copy(tmp_path)
    shutil.rmtree(lab.root / ".govern")
    lab.write(".gitignore", "")
    lab.commit()
    assert (
        "not on this machine: 119 of 120 responses, and the prompts"
        in lab.ok("show", "study", "--search", "Oslo").err
    )
    about, items = page_data(viewed(lab))
    assert "not on this machine" in about["warnings"][0] and len(items) == 29
    assert lab.git("status", "--porcelain", "--ignored") == "!! .govern/"


def test_a_model_card_leaves_out_a_judges_address(read):
    card = unescape(read.ok("report", "study", "--format", "model-card").out)
    assert "The judge is mock served at an address that" in card and "127.0.0.1" not in card


def test_a_reused_row_has_the_reasoning_of_its_own_model(tmp_path):
    def reply(call):
        message = {"content": "Oslo", "reasoning_content": f"I am {call.body['model']}."}
        return Reply(
            {"model": call.body["model"], "choices": [{"message": message, "finish_reason": "stop"}]}
        )

    with ChatServer() as server:
        gates.serve(server, "first", "second")
        server.script = reply
        lab = gates.gate_lab(tmp_path, server.url, items=8)
        lab.ok("freeze", gates.GATE)
        gates.run(lab, "one", "first")
        lab.edit_plan('"name": "base"', '"name": "first"', gates.GATE)
        lab.ok("amend", gates.GATE, "--reason", "It has shipped.")
        gates.run(lab, "two", "second")
    rows = govern.show(lab.root, f"{gates.GATE}.two", text=True, arm="baseline").items
    assert {(row["reused"], row["reasoning"]) for row in rows} == {(f"{gates.GATE}.one", "I am first.")}
