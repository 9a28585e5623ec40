"""A command's twin is the same command, from the same files, with no kill. Any difference is a harm."""

import json
import os
import re
import shutil
import signal
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from benchmarks.kills import process
from tests.support.lab import Lab
from tests.support.server import ChatServer

IN_FLIGHT = 2  # Each command that asks a model gets this as its --batch-size.
_RECORD = re.compile(r"\d{4}-[a-z-]+\.json")
# These follow from the time of signing, or count the starts.
_VARYING = {
    *("attempt", "plan", "head", "after", "record", "result", "token", "signature"),
    *("sittings", "times_started"),
}


@dataclass(frozen=True)
class Kill:
    moment: str
    harms: list[str]
    asked_again: int
    was_refused: bool  # The second command said that there was nothing left to do.


class Twin:
    """Keeps a copy of `lab.home` in `saved`, and runs the command once."""

    def __init__(self, lab: Lab, arguments: list[Any], server: ChatServer, saved: Path) -> None:
        self.lab, self.arguments, self._server, self._saved = lab, list(map(str, arguments)), server, saved
        shutil.copytree(lab.home, saved, symlinks=True)
        self._start()
        lab.govern(*arguments)  # Once in this process, so that no fork has anything left to import.
        self._start()
        self.ended = process.run(lab, self.arguments)
        self._asked, self._state = self._requests(), self._look()

    def kill(self, moment: int, delay: float = 0) -> Kill | None:
        """Kill the command, run it again, and compare. None if it ended before that moment."""
        self._start()
        killed = process.run(self.lab, self.arguments, moment, delay)
        if killed.code != -signal.SIGKILL:
            return None
        again = self.run_again()
        state, asked = self._look(), self._requests()
        harms = [
            f"{name}: {_shown(self._state.get(name), state.get(name))}"
            for name in sorted(state.keys() | self._state.keys())
            if state.get(name) != self._state.get(name)
        ]
        extra = (asked - self._asked).total()
        if extra > IN_FLIGHT or self._asked - asked:
            harms.append(f"{extra} requests too many, and {(self._asked - asked).total()} never made")
        is_refused = again.code != self.ended.code
        if is_refused and (harms or again.code != 2):
            harms.append(f"the second command exited {again.code}: {again.output[-400:]}")
        return Kill(killed.moments[moment], harms, extra, is_refused)

    def run_again(self) -> process.Ended:
        return process.run(self.lab, self.arguments)

    def _start(self) -> None:
        shutil.rmtree(self.lab.home)
        shutil.copytree(self._saved, self.lab.home, symlinks=True)
        os.environ["XDG_STATE_HOME"] = str(self.lab.home / "state")
        self._server.calls.clear()

    def _look(self) -> dict[str, Any]:
        state = _state(self.lab)
        if "--collect" in self.arguments:  # It asks nothing. A line that it copies twice is read once.
            state |= {name: sorted({*lines}) for name, lines in state.items() if name.startswith("stored in")}
        return state

    def _requests(self) -> Counter[str]:
        return Counter(json.dumps(call.body, sort_keys=True) for call in self._server.calls)


def _state(lab: Lab) -> dict[str, Any]:
    """Every file, the stored responses, what git holds, and what `verify` finds."""
    state: dict[str, Any] = {}
    for folder, _, names in os.walk(lab.home):
        for name in names:
            path = Path(folder, name)
            place = os.path.relpath(path, lab.home)
            if name.startswith("responses-"):
                lines = path.read_text().splitlines()[1:]
                state[f"stored in {name}"] = sorted([*state.get(f"stored in {name}", []), *lines])
            elif re.search(r"\.git/", place):
                if name.endswith(".lock") and "/govern/" not in place:
                    state[place] = "a lock that stops git"
                elif name == "config":
                    state[place] = sorted(path.read_text().splitlines())
            elif not re.search(r"^state/|\.govern/", place):
                state[place] = _content(path, place)
    state["git status"] = lab.git("status", "--porcelain", "-uall", check=False)
    state["commits"] = sorted(lab.git("log", "--all", "--format=%s", check=False).splitlines())
    if any(_RECORD.fullmatch(Path(place).name) for place in state):
        done = lab.govern("verify", "--format", "json")
        state["verify"] = (done.code, sorted(re.findall(r'"(?:rule|state|verdict)": "(.*?)"', done.out)))
    return state


def _content(path: Path, place: str) -> Any:
    if _RECORD.fullmatch(path.name):
        return _steady(json.loads(path.read_bytes())["predicate"]["body"])
    if path.suffix == ".sig" or (place.startswith("job/") and not path.name.startswith("rows-")):
        return "present"  # These hold a time or a random id. `verify` and `--collect` check them.
    return re.sub(rb"(?m)^seed: \d+", b"seed:", path.read_bytes())  # `new` draws the seed.


def _steady(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _steady(one) for key, one in value.items() if key not in _VARYING}


def _shown(wanted: Any, found: Any) -> str:
    if wanted is None or found is None:
        return "is missing" if found is None else "is extra"
    pairs = enumerate(zip_longest(str(wanted), str(found)))
    start = max(next(place for place, (one, other) in pairs if one != other) - 40, 0)
    return f"has {str(found)[start : start + 120]!r}, and the twin has {str(wanted)[start : start + 120]!r}"
