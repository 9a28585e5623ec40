import random

import pytest

from govern.scorers.v1.reasoning import strip_reasoning
from govern.support.reasoning import answer_of, before_stop, has_unknown_marks, marks_among, opened_by

# What comes before the reasoning, and what comes between it and the answer.
FORMS = [
    ("<think>", "</think>"),
    ("<think>\n", "\n</think>\n\n"),
    ("<Thinking>", "</Thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n<|begin_of_solution|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    (
        "<|start|>assistant<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    ("analysis", "assistantfinal"),
]


@pytest.mark.parametrize("rule", [strip_reasoning, answer_of])
@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("<think>Well, let me see.</think>Cats sleep a lot.", "Cats sleep a lot."),
        ("\n<think>\na\n</think>\n\nYes <think>b</think>and no.", "Yes and no."),
        ("The template opened the block.</think>\nYes.", "Yes."),
        ("<think>Cut off before the answer, which is 5", ""),
        ("<think>Only thought.</think>", ""),
        ("Yes.\n<think>But then", "Yes."),
        ("\ufeff\u200b<think>Cut off before the answer", ""),
        ("<think>a</think>The recipe. </think>Sorry, no.", "The recipe. Sorry, no."),
        ("Models write a <think> tag.", "Models write a <think> tag."),
        (" No reasoning.\n", " No reasoning.\n"),
    ],
)
def test_only_the_answer_is_left(rule, response, answer):
    assert rule(response) == answer


@pytest.mark.parametrize(("opening", "closing"), FORMS)
def test_each_known_form_is_closed_cut_off_or_opened_by_the_prompt(opening, closing):
    assert answer_of(f"{opening}Well, no.{closing}Cats sleep.") == "Cats sleep."
    assert answer_of(f"{opening}Well, perhaps 12") == ""
    assert answer_of(f"Well, no.{closing}Cats sleep.") == "Cats sleep."


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("<|channel|>final<|message|>Oslo<|return|>", "Oslo"),
        ("<|channel|>final <|constrain|>json<|message|>{}", "{}"),
        ("<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>fin", ""),
        ("analysis12 + 1?assistantfinal13", "13"),
        ("analysisResult = run()", "analysisResult = run()"),
        ("finalThe answer is 4.", "The answer is 4."),
        ("[THINK]Write </think>, then 3.[/THINK]4", "4"),
    ],
)
def test_odd_replies(response, answer):
    assert answer_of(response) == answer


@pytest.mark.parametrize(
    "text",
    [
        "analysis of the data shows 4",
        "Analysis: 4",
        "analysis",
        "analysis-driven design",
        "finally, 4",
        "Close it with `</thinking>`, and go on.",
        "gpt-oss writes assistantfinal before it.",
        "Its token `<|channel|>` names a channel.",
        "<answer>B</answer>\nThat is all.",
        "<html><p>Hi</p></html>",
        "<<A title>>\nI think so [name].",
        "a < b, think > c",
    ],
)
def test_an_ordinary_answer_is_unchanged_and_draws_no_warning(text):
    assert answer_of(text) == text
    assert not has_unknown_marks(text)


@pytest.mark.parametrize(
    "text",
    [
        "<scratchpad>Hm.</scratchpad>4",
        "<|think_start|>Hm.<|think_end|>4",
        "[REASONING]Hm.[/REASONING]4",
        "<ponder>Hm.</ponder>\n4",
        "Hm.</reflection>4",
        "Hm. [BEGIN FINAL RESPONSE] 4",
        "analysis12 + 1 is",
        "Here is my thought process: hm. Here is my response: 4",
    ],
)
def test_unknown_marks_are_noticed(text):
    assert has_unknown_marks(answer_of(text))


@pytest.mark.parametrize(
    ("prompt", "mark"),
    [("2+2?<|Assistant|><think>\n", "<think>"), ("2+2? [THINK]", "[think]"), ("<think>\n\n</think>\n\n", "")],
)
def test_a_prompt_can_open_the_reasoning(prompt, mark):
    assert opened_by(prompt) == mark


def test_only_special_tokens_that_may_mark_reasoning_are_kept():
    assert marks_among(["<pad>", "[THINK]", "<|end|>", "<|my_thought|>"]) == {"[THINK]", "<|my_thought|>"}
    assert marks_among(["<|channel|>", "<|end|>", "<pad>"]) == {"<|channel|>", "<|end|>"}


def test_the_earliest_stop_text_cuts():
    assert before_stop("18\n\nQuestion: 3+4?</s>", ["</s>", "\n\nQuestion:"]) == "18"
    assert before_stop("\n18", ["\n"]) == ""
    assert before_stop("18", ["\n"]) is None
    assert before_stop("a\nb</think>c", ["\n"], "<think>") is None
    assert before_stop("a\nb</think>c", ["\n"], "<think>", in_reasoning=True) == "a"


def test_reasoning_never_changes_where_an_answer_is_cut():
    chance = random.Random(5)
    for _ in range(3000):
        thought, rest = ("".join(chance.choices(["Q:", "\n", " ", "7", "<", "é"], k=8)) for _ in range(2))
        (opening, closing), stops = chance.choice(FORMS), chance.sample(["Q:", "\n", "\n\n", "7 "], 2)
        answer, reply = f"18{rest}", f"{opening}We see {thought}{closing}18{rest}"
        plain, cut = before_stop(answer, stops), before_stop(reply, stops)
        assert answer_of(reply if cut is None else cut) == (answer if plain is None else plain).strip()


@pytest.mark.parametrize(
    "piece", ["<think>", "</think>", "a<think>", "<abc>", "<|channel|>final", "<", "[", " "]
)
def test_a_long_reply_that_repeats_itself_is_read(piece):
    assert not has_unknown_marks(answer_of("x" + piece * 30_000 + "y")) or piece == "<|channel|>final"
