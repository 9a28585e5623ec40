import json
import tempfile
import tracemalloc
from dataclasses import asdict

import pytest

from govern.backends import responses as module
from govern.backends.base import Key, Likelihood, Response, Tokens, ToolCall
from govern.backends.responses import Responses
from govern.core.errors import GovernError
from govern.harnesses import read_recorded
from govern.harnesses.identity import Wanted
from govern.harnesses.scored import Imported

LONG = "é\ud800\r\n😀 " * 4000


def key(number):
    return Key("quiz", f"q{number}", 1)


@pytest.fixture(autouse=True)
def on_disk(monkeypatch):
    monkeypatch.setattr(module, "SPOOL_BYTES", 1)


def test_every_part_of_a_response_comes_back():
    given = [
        Response(
            LONG,
            "stop",
            [Likelihood(-1.5, 2)],
            opening_mark="<think>",
            options=("a",),
            scores={"s": 1.0},
            notes=("n",),
        ),
        Response(None, "length", tokens=Tokens(1, 2), reasoning=LONG),
        Response("", "stop", tool_calls=(ToolCall("f", LONG, "id"),), greedy=(True,)),
        Response("short", "stop"),
    ]
    held = Responses((key(number), one) for number, one in enumerate(given))
    for responses in (held, Responses(held.brief.items())):
        assert list(map(asdict, responses.values())) == list(map(asdict, given))
    assert [one.text for one in held.brief.values()] == ["", None, "", "short"]


def test_a_temporary_folder_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(GovernError, match="temporary folder"):
        Responses([(key(0), Response(LONG, "stop"))])


@pytest.mark.parametrize("is_imported", [False, True])
def test_recorded_responses_are_not_held_in_memory(tmp_path, is_imported):
    texts = [f"{number} " * 20_000 for number in range(300)]
    rows = [{"id": f"q{n}", "response": text, "score": n % 2} for n, text in enumerate(texts)]
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, rows)))
    asked = {key(n): [{"role": "user", "content": f"Question {n}"}] for n in range(300)}
    wanted = {one.id: Wanted(messages) for one, messages in asked.items()}
    imported = {"quiz": Imported({"score": "score"}, wanted, 1)} if is_imported else {}
    tracemalloc.start()
    try:
        found = read_recorded(
            tmp_path / "r.jsonl", name="r.jsonl", expected={} if imported else asked, imported=imported
        )
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sum(map(len, texts)) / 4
    assert [(one.text, one.scores["score"]) for one in found.values()] == [
        (text, n % 2) for n, text in enumerate(texts)
    ]
