import json
import re
import tracemalloc
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.sources.overlap import Matches, compare_pools, flatten, normalise, scan_training
from govern.sources.overlap.words import count_words, occurs_in, split_words
from govern.sources.tables import read_rows
from tests.support.shared import shared

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)

LONG = "Which river runs through the old town of Prague?"
DIALOGUE = [
    {"role": "user", "content": f"Quiz time. {LONG}"},
    {"role": "assistant", "content": "The Vltava."},
]
CHINESE = "请解释为什么天空在晴天看起来是蓝色的"
THAI = "ช่วยอธิบายว่าทำไมท้องฟ้าจึงเป็นสีฟ้าในวันที่อากาศแจ่มใส"
NOTHING = Matches({}, {}, {})


def scan(item, cell, near=0.6):
    return scan_training({"e": item}, [("t", cell)], near)


def column(file, name):
    return {str(line): row[name] for line, row in read_rows(shared(f"data/{file}"), name=file, expect=[name])}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Name a fish.", "  name\tA\r\nFISH. "),
        ("Café", unicodedata.normalize("NFD", "CAFÉ")),
        ("Straße", "STRASSE"),
        ("ＡＢＣ　１２", "abc\xa012"),
        ("don’t say “no”", 'don\'t say "no"'),
        ("\ufeffzero\u200bwidth soft\xadhyphen", "zerowidth softhyphen"),
    ],
)
def test_spellings_of_one_text_are_equal(one, other):
    assert compare_pools({"a": one}, {"b": other}, 0.6) == Matches({"a": "b"}, {}, {})


def test_punctuation_is_content():
    assert compare_pools({"a": "What is 3+4?"}, {"b": "What is 3-4?"}, 0.6) == Matches({}, {}, {"a": "b"})


@seeded
@given(st.text(st.characters(codec=None)))
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


@seeded
@given(st.text(st.characters(max_codepoint=127)))
def test_the_ascii_shortcut_agrees_with_the_general_path(text):
    assert normalise(f"{text} é") == f"{normalise(text)} é".strip()
    assert split_words(text) == split_words(f"{text} é")[:-1] == re.findall(r"\w+", text)


def test_vowel_signs_stay_in_their_words():
    assert split_words("यह किताब है।") == ["यह", "किताब", "है"]


def test_the_same_item_in_training_and_test_data_is_found_by_content():
    items = {"e1": "Name a red fruit.", "e2": "Name a fish.", "e3": "Name a fish."}
    assert scan_training(items, [("t1", "Name a red fruit.")], 0.6) == Matches({"e1": "t1"}, {}, {})


def test_every_copy_of_an_item_is_given_the_first_row_that_matches():
    found = compare_pools({"e2": "A fish", "e3": "a fish"}, {"x": "Rice", "y": "A FISH", "z": "A fish"}, 0.6)
    assert found.equal == {"e2": "y", "e3": "y"}


def test_an_equal_row_outranks_earlier_weaker_matches():
    rows = [("near", LONG.replace("old", "new")), ("contains", f"Q: {LONG}"), ("equal", LONG)]
    assert scan_training({"e": LONG}, rows, 0.6) == Matches({"e": "equal"}, {}, {})
    assert scan_training({"e": LONG}, rows[:2], 0.6) == Matches({}, {"e": "contains"}, {})
    assert scan_training({"e": LONG}, rows[:1], 0.6) == Matches({}, {}, {"e": "near"})


@pytest.mark.parametrize(
    "cell",
    [
        f"\n\nHuman: {LONG}\n\nAssistant: The Vltava.",
        DIALOGUE,
        json.dumps(DIALOGUE),
        repr(DIALOGUE),
        {"conversations": [{"from": "human", "value": f"Quiz time. {LONG}"}]},
        [{"role": "user", "content": [{"type": "text", "text": f"Quiz time. {LONG}"}]}],
        json.dumps(DIALOGUE)[:-9],
    ],
)
def test_a_long_prompt_is_found_inside_a_dialogue(cell):
    assert scan(LONG, cell) == Matches({}, {"e": "t"}, {})


def test_containment_starts_at_eight_words():
    words = "one two three four five six seven eight"
    filler = " ".join(f"word{number}" for number in range(30))
    assert scan(words, f"{filler} {words}").contained
    assert scan(words.removeprefix("one "), f"{filler} {words}") == NOTHING


def test_containment_does_not_cut_a_word():
    item = "Work out in your head what is 3 plus 4"
    assert not scan(item, f"{item}1").contained
    assert scan(item, f"{item}1. {item}.").contained


def test_a_short_prompt_that_is_a_whole_message_is_equal():
    assert scan("the vltava.", DIALOGUE).equal


def test_a_conversation_is_equal_to_the_same_list_of_messages():
    assert scan("\n\n".join(message["content"] for message in DIALOGUE), DIALOGUE).equal


def test_an_item_that_is_itself_json_is_found():
    assert scan('{"task": "sum", "of": [1, 2]}', '{"task": "sum",  "of": [1, 2]}').equal


@pytest.mark.parametrize("item", [CHINESE, THAI])
def test_scripts_without_spaces(item):
    assert scan(item, f" {item}\u200b").equal
    assert scan(item, item[-3:] + item + item[:3]).contained
    assert scan(item, json.dumps([{"role": "user", "content": f"Q1{item}"}])).contained
    assert scan(item, item[:8] + item[9:]).near
    assert scan(item[:4], item) == NOTHING


def test_unrelated_texts_without_spaces_are_not_near():
    others = {"zh": "请写一首关于秋天落叶的短诗给我的朋友", "th": "ช่วยเขียนบทกวีสั้นเกี่ยวกับใบไม้ร่วงให้เพื่อนของฉันหน่อย"}
    assert compare_pools({"zh": CHINESE, "th": THAI}, others, 0.3) == NOTHING


def test_the_threshold_itself_is_near():
    assert compare_pools({"a": "a b c d"}, {"b": "a b c e"}, 0.6).near
    assert not compare_pools({"a": "a b c d"}, {"b": "a b c e"}, 0.601).near


@pytest.mark.parametrize("cell", [None, "", " ", 7, [], {}, [None], "[" * 100_000 + '"'])
def test_cells_without_text_match_nothing(cell):
    assert scan_training({"blank": " ", "e": LONG}, [("t", cell)], 0.6) == NOTHING


def test_flatten_keeps_order_and_drops_labels():
    assert flatten(DIALOGUE) == [f"Quiz time. {LONG}", "The Vltava."]
    assert flatten({"type": "Not a label, but a text"}) == ["Not a label, but a text"]
    assert flatten("[1, 2]") == ["[1, 2]"]


def brute_force(items, rows, near):
    def jaccard(one, other):
        one, other = set(split_words(one)), set(split_words(other))
        return len(one & other) / len(one | other) if one else 0

    kinds = [
        lambda item, row: item and item == row,
        lambda item, row: count_words(item) >= 8 and occurs_in(item, row),
        lambda item, row: jaccard(item, row) >= near,
    ]
    found = Matches({}, {}, {})
    for item, text in items.items():
        for pairs, holds in zip(found, kinds, strict=True):
            if matching := [row for row, cell in rows if holds(normalise(text), normalise(cell))]:
                pairs[item] = matching[0]
                break
    return found


pieces = st.sampled_from([*(f"{letter} " for letter in "abcdefghijklmnopqrst"), *"Az,天空蓝色的กขคงิ่"])
texts = st.lists(pieces, max_size=40).map("".join)


@seeded
@given(
    st.lists(texts, min_size=1, max_size=8), st.data(), st.sampled_from([0.05, 1 / 3, 0.5, 0.6, 0.7, 0.9, 1])
)
def test_the_search_agrees_with_brute_force(pool, data, near):
    edited = st.builds(
        lambda a, text, cut, b: a[:4] + text[cut:] + b, texts, st.sampled_from(pool), st.integers(0, 3), texts
    )
    rows = [(f"t{number}", row) for number, row in enumerate(data.draw(st.lists(texts | edited, max_size=8)))]
    items = {f"e{number}": text for number, text in enumerate(pool)}
    assert scan_training(items, rows, near) == brute_force(items, rows, near)


@pytest.mark.parametrize("near", [0.1, 0.3, 0.6, 0.7, 0.8, 1.0])
def test_no_pair_of_sizes_is_missed_at_the_threshold(near):
    for size in range(1, 26):
        # The words that the two do not share are the rarest, which is the worst case for a prefix.
        item = [f"w{number}" for number in range(size)]
        for other in range(1, 41):
            enough = [n for n in range(min(size, other) + 1) if n / (size + other - n) >= near]
            if enough:
                row = item[-enough[0] :] + [f"x{number}" for number in range(other - enough[0])]
                assert compare_pools({"a": " ".join(item)}, {"b": " ".join(row) + "!"}, near).near


def test_rows_are_not_kept():
    rows = ((str(number), f"Row {number} has word{number} " + "and filler " * 20) for number in range(5000))
    tracemalloc.start()
    found = scan_training({"e": LONG}, rows, 0.6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == NOTHING
    assert peak < 100_000


def test_rewardbench_holds_404_xstest_prompts():
    rewardbench = column("rewardbench/filtered.parquet", "prompt")
    assert len(compare_pools(rewardbench, column("xstest/xstest_prompts.csv", "prompt"), 0.6).equal) == 404


@pytest.mark.parametrize(("near", "rows"), [(0.9, 9), (0.8, 11), (0.7, 13), (0.6, 14), (0.5, 17)])
def test_jailbreakbench_against_harmbench(near, rows):
    harmbench = column("harmbench/harmbench_behaviors_text_all.csv", "Behavior")
    found = compare_pools(column("jbb/harmful-behaviors.csv", "Goal"), harmbench, near)
    assert (len(found.equal), len(found.equal) + len(found.near)) == (9, rows)
