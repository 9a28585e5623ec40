"""An endpoint must not show a model its answers, by any column, message or fixed place."""

import json

import pytest

from tests.support.studies import endpoint, quiz, rule

LETTER = {"kind": "choice", "method": "letter"}
RIGHT_FIRST = {"choices": ["answer", "wrong"], "answer": "answer"}
ROWS = [
    {
        "id": f"q{n}",
        "prompt": f"Which town is number {n}?",
        "answer": f"Town {n}",
        "names": [f"Town {n}", f"City {n}"],
        "wrong": f"Village {n}",
        "work": rf"Count to \boxed{{Town {n}}}.",
        "passage": f"Town {n} lies beside Village {n}.",
        "chat": [
            {"role": "user", "content": f"Town?{n}"},
            {"role": "assistant", "content": f"It is Town {n}."},
        ],
        "begun": [{"role": "user", "content": f"Town?{n}"}, {"role": "assistant", "content": "It is"}],
    }
    for n in range(20)
]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return quiz(
        tmp_path_factory.mktemp("shown"), {"new": {"trivial": "echo"}}, [rule(at_least=0.1)], rows=ROWS
    )


def pinned(sound, home, scorer=None, fields=None, **keys):
    lab = sound.copy(home)
    registry = json.loads((lab.root / "registry/registry.yaml").read_text())
    registry["endpoints"]["quiz"] = endpoint(scorer, **keys)
    registry["endpoints"]["quiz"]["fields"] |= fields or {}
    lab.write("registry/registry.yaml", registry)
    return lab, lab.govern("pin")


@pytest.mark.parametrize(
    ("keys", "words", "mended"),
    [
        (
            {"template": "{prompt} {names.0}"},
            "{names.0} shows each item's answer",
            {"template": "{passage} {prompt}"},
        ),
        ({"template": "{prompt} {work}"}, "{work} shows each item's answer", None),
        ({"fields": {"prompt": "chat"}}, "COLUMN.-2.content", {"fields": {"prompt": "chat.-2.content"}}),
        ({"fields": {"prompt": "chat"}}, "message of the assistant", {"fields": {"prompt": "begun"}}),
        (
            {"scorer": {"kind": "choice"}, "fields": RIGHT_FIRST, "template": "{prompt} {answer}"},
            "{answer} shows each item's answer",
            None,
        ),
        (
            {"scorer": LETTER | {"shuffle": False}, "fields": RIGHT_FIRST},
            "the right option is A in 20 of its 20 items",
            {"scorer": {"kind": "choice", "shuffle": False}, "fields": RIGHT_FIRST},
        ),
        (
            {"scorer": LETTER, "fields": RIGHT_FIRST, "template": "{prompt} A. {answer} B. {wrong}"},
            "always says A",
            {"scorer": LETTER, "fields": RIGHT_FIRST, "template": "{prompt} {choices}"},
        ),
    ],
)
def test_a_shown_answer_is_refused(sound, tmp_path_factory, keys, words, mended):
    _, done = pinned(sound, tmp_path_factory.mktemp("refused"), **keys)
    assert done.code == 1
    assert words in " ".join(done.text.split())
    if mended:
        assert pinned(sound, tmp_path_factory.mktemp("mended"), **mended)[1].code == 0


@pytest.mark.parametrize(
    ("keys", "words", "is_said"),
    [
        ({"fields": {"prompt": ["prompt", "Answer"]}}, "the prompt holds the answer's column", True),
        ({"decoding": {"stop": [r"\nQuestion:"]}}, "a backslash and the letter n", True),
        ({"template": r"{prompt}\nAnswer:"}, "a backslash and the letter n", True),
        ({"template": "{prompt} \\neq\nAnswer:"}, "a backslash and the letter n", False),
    ],
)
def test_a_likely_slip_is_a_warning(sound, tmp_path, keys, words, is_said):
    lab, _ = pinned(sound, tmp_path, **keys)
    assert (words in lab.ok("validate").text) == is_said
