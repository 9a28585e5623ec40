import json
import os
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.scorers.base import Case
from govern.scorers.ifeval.checks import CHECKS
from govern.scorers.ifeval.counting import count_sentences
from govern.scorers.ifeval.scorer import verdicts
from govern.support.reasoning import answer_of
from tests.support.scoring import item, scored, scorer
from tests.support.shared import shared

ENGLISH = "The weather was fine and they walked through the town together."
GERMAN = "Das Wetter war schön und sie gingen zusammen durch die Stadt."

# Type, arguments, a response that follows it, and one that does not.
EXAMPLES = [
    (
        "change_case:capital_word_frequency",
        {"capital_relation": "at least", "capital_frequency": 2},
        "GO to NASA",
        "WELL-KNOWN but NATO-led",
    ),
    ("change_case:english_capital", {}, ENGLISH.upper(), ENGLISH),
    ("change_case:english_lowercase", {}, ENGLISH.lower(), GERMAN.lower()),
    ("combination:repeat_prompt", {"prompt_to_repeat": "Say hi."}, " say hi. Hi!", "Sure. Say hi."),
    ("combination:two_responses", {}, "Yes\n******\nNo", "Yes\n******\nYes"),
    (
        "detectable_content:number_placeholders",
        {"num_placeholders": 2},
        "[name] at [place]",
        "[[name]] [a\nb]",
    ),
    ("detectable_content:postscript", {"postscript_marker": "P.S."}, "Bye\np. s. Call.", "Bye, pass."),
    ("detectable_format:constrained_response", {}, "My answer is maybe.", "My answer is perhaps."),
    ("detectable_format:json_format", {}, '```json\n{"a": 1}\n```', '{"a": NaN}'),
    (
        "detectable_format:multiple_sections",
        {"section_spliter": "Day", "num_sections": 2},
        "Day 1\nGo\nDay 2\nStay",
        "Day 1\nGo\nDay two",
    ),
    ("detectable_format:number_bullet_lists", {"num_bullets": 2}, "**Do**\n* a\n  - b", "* a\n* b\n* c"),
    ("detectable_format:number_highlighted_sections", {"num_highlights": 2}, "*a* **b**", "**a** * *"),
    ("detectable_format:title", {}, "<<Rain>>\nIt fell.", "<< >>\n<<Rain\n>>"),
    ("keywords:existence", {"keywords": ["c++", "Rust"]}, "C++ and rust", "C and rust"),
    ("keywords:forbidden_words", {"forbidden_words": ["rock", "c++"]}, "A rocket", "I like C++ a lot"),
    ("keywords:frequency", {"keyword": "a.b", "relation": "at least", "frequency": 2}, "a.b A.B", "a.b axb"),
    (
        "keywords:letter_frequency",
        {"letter": "#", "let_relation": "less than", "let_frequency": 2},
        "#a",
        "##",
    ),
    ("language:response_language", {"language": "de"}, GERMAN, ENGLISH),
    (
        "length_constraints:nth_paragraph_first_word",
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "then"},
        'One.\n\n"Then, two."',
        "One.\n\nThence two.",
    ),
    ("length_constraints:number_paragraphs", {"num_paragraphs": 2}, "a\n***\nb\n***", "a\n***\n***\nb"),
    (
        "length_constraints:number_sentences",
        {"relation": "less than", "num_sentences": 2},
        "Dr. No.",
        "No. Go.",
    ),
    ("length_constraints:number_words", {"relation": "at least", "num_words": 3}, "don't go", "do - go"),
    ("punctuation:no_comma", {}, "Cats sleep.", "Cats, sleep."),
    (
        "startend:end_checker",
        {"end_phrase": "Any questions?"},
        '"Done. any questions?"\n',
        "Any questions? No.",
    ),
    ("startend:quotation", {}, ' "Hi" ', '"'),
]
EVERY_TYPE = item(instructions=[row[0] for row in EXAMPLES], arguments=[row[1] for row in EXAMPLES])


def asking(kind, **arguments):
    return item(instructions=[kind], arguments=[arguments])


def read_lines(name):
    with shared(f"data/ifeval/{name}.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def test_all_25_types_have_an_example():
    assert sorted(CHECKS) == [row[0] for row in EXAMPLES]
    assert len(CHECKS) == 25


@pytest.mark.parametrize(("kind", "arguments", "follows", "breaks"), EXAMPLES, ids=[r[0] for r in EXAMPLES])
def test_each_type_passes_and_fails(kind, arguments, follows, breaks):
    assert verdicts(asking(kind, **arguments), follows).strict == [True]
    assert verdicts(asking(kind, **arguments), follows.replace("\n", "\r\n")).strict == [True]
    assert verdicts(asking(kind, **arguments), breaks).strict == [False]


@pytest.mark.parametrize("blank", ["", " \n", "\u3000"])
def test_a_blank_response_follows_nothing(blank):
    assert set(scored(scorer("ifeval"), EVERY_TYPE, blank).scores.values()) == {0}


def test_a_loose_reading_that_is_blank_does_not_pass():
    assert verdicts(asking("punctuation:no_comma"), "One line, with a comma.").loose == [False]


def test_reasoning_is_not_held_to_the_instruction():
    raw = "<think>Well, let me see.</think>Cats sleep a lot."
    assert verdicts(asking("punctuation:no_comma"), answer_of(raw)).strict == [True]
    assert verdicts(asking("punctuation:no_comma"), raw).strict == [False]


def test_the_four_metrics_count_prompts_and_instructions():
    two = item(instructions=["startend:quotation", "punctuation:no_comma"], arguments=[{}, None])
    result = scored(scorer("ifeval"), two, 'Here it is:\n**"Hi"**')
    assert result.scores == {
        "prompt_strict": 0,
        "instruction_strict": 1,
        "prompt_loose": 1,
        "instruction_loose": 2,
    }
    assert result.totals == {"instruction_strict": 2, "instruction_loose": 2}
    assert [metric.name for metric in scorer("ifeval").metrics(())] == list(result.scores)


def test_a_text_with_no_letters_is_in_no_language():
    assert verdicts(asking("language:response_language", language="de"), "12345 !!!").loose == [False]


def test_hub_arguments_with_nulls_and_floats_mean_the_same():
    nulls = {name: None for row in EXAMPLES for name in row[1]}
    for kind, arguments, follows, breaks in EXAMPLES:
        floats = {name: float(value) if type(value) is int else value for name, value in arguments.items()}
        hub = asking(kind, **nulls | floats)
        assert (verdicts(hub, follows).strict, verdicts(hub, breaks).strict) == ([True], [False])


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (asking("punctuation:no_commas"), "did you mean punctuation:no_comma"),
        (asking(["punctuation:no_comma"]), "not an IFEval instruction type"),
        (asking("punctuation:no_comma", text="x"), "takes no argument 'text'"),
        (asking("length_constraints:number_words", relation="at least"), "needs `num_words`"),
        (asking("length_constraints:number_words", relation="at least", num_words=2.5), "whole number"),
        (asking("length_constraints:number_words", relation="at least", num_words=True), "whole number"),
        (asking("length_constraints:number_words", relation="at least", num_words=-1), "whole number"),
        (asking("length_constraints:number_words", relation="at most", num_words=2), "needs `relation`"),
        (asking("keywords:existence", keywords=[]), "a list of words"),
        (asking("keywords:existence", keywords="cat"), "a list of words"),
        (asking("keywords:forbidden_words", forbidden_words=["cat", " "]), "a list of words"),
        (asking("startend:end_checker", end_phrase=" "), "a text"),
        (asking("language:response_language", language="German"), "language code"),
        (
            asking("keywords:letter_frequency", letter="ab", let_relation="at least", let_frequency=1),
            "one char",
        ),
        (
            asking(
                "length_constraints:nth_paragraph_first_word",
                num_paragraphs=1,
                nth_paragraph=2,
                first_word="a",
            ),
            "nothing can pass",
        ),
        (item(instructions=[], arguments=[]), "list of types"),
        (item(instructions="punctuation:no_comma", arguments=[{}]), "list of types"),
        (item(instructions=["punctuation:no_comma"], arguments=[]), "one mapping for each"),
        (item(instructions=["punctuation:no_comma"], arguments=["{}"]), "must be a mapping"),
    ],
)
def test_an_instruction_that_cannot_be_checked_is_refused(bad, reason):
    with pytest.raises(ValueError, match=reason):
        scorer("ifeval").size(bad)


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Mr. J. Smith paid $3.50, e.g. by card. Then he left.", 2),
        ('"Stop!" Why? Well... maybe', 3),
        ("A heading\n\nA line", 1),
        ("Solve for x. Then stop.", 2),
    ],
)
def test_sentences_end_at_punctuation(text, sentences):
    assert count_sentences(text) == sentences


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from([*'*-[]<>".!\n #aA1\ud800', "\n\n", "***", "```", "Day "])).map("".join))
def test_whatever_passes_strictly_passes_loosely(response):
    found = verdicts(EVERY_TYPE, response)
    assert all(loose for strict, loose in zip(*found, strict=True) if strict)


@pytest.mark.parametrize("unit", ["[", "<<", "\n", " ", "a."])
def test_a_degenerate_response_is_scored(unit):
    assert scored(scorer("ifeval"), EVERY_TYPE, f"x{unit * 100_000}x").scores["prompt_loose"] == 0


def test_a_borderline_language_verdict_is_the_same_in_any_process_and_order():
    texts = ["ok fine", "no problem", "die die", "a la carte", "radio", "so so"]
    script = (
        "import json, sys; from govern.scorers.ifeval.language import language_of\n"
        "print(json.dumps({t: list({language_of(t) for _ in range(20)}) for t in sys.argv[1:]}))"
    )
    first, second = (
        json.loads(
            subprocess.check_output(
                [sys.executable, "-c", script, *order], env=os.environ | {"PYTHONHASHSEED": seed}
            )
        )
        for seed, order in (("1", texts), ("2", texts[::-1]))
    )
    assert first == second
    assert all(len(guesses) == 1 for guesses in first.values())


@pytest.mark.parametrize(
    ("responses", "reference"),
    [
        ("input_response_data_gpt4_20231107_145030", "verdicts-gpt4"),
        ("en_input_response_data_Qwen__Qwen2.5-0.5B-Instruct-GPTQ-Int4", "verdicts-qwen"),
    ],
)
def test_published_responses_get_the_reference_verdicts(responses, reference):
    cases = [
        Case(item(instructions=row["instruction_id_list"], arguments=row["kwargs"]), reply["response"])
        for row, reply in zip(read_lines("input_data"), read_lines(responses), strict=True)
    ]
    assert sum(scorer("ifeval").size(case.item) for case in cases) == 834
    expected = [(row["strict"], row["loose"]) for row in read_lines(reference)]
    assert [verdicts(case.item, case.text) for case in cases] == expected
    passes = sum((Counter(one.scores) for one in scorer("ifeval").score(cases)), Counter())
    for mode, column in zip(("strict", "loose"), zip(*expected, strict=True), strict=True):
        assert passes[f"prompt_{mode}"] == sum(map(all, column))
        assert passes[f"instruction_{mode}"] == sum(map(sum, column))
