"""Kill a real govern at a random moment, run the same command again, and count what that cost."""

import json
import os
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.lab import Lab
from tests.support.surroundings import answer, served_quiz

STUDY, ITEMS = Lab.STUDY, 40
HARMS = ("commands that did not finish", "items lost", "finished items asked again", "attempts spent twice")
_RECORDS = {"freeze": ["freeze"], "run": ["freeze", "attempt", "result"]}


class Killer:
    """A served study that allows two attempts, so that nothing but care keeps a second from being spent."""

    def __init__(self, home, server, random):
        self.home, self.server, self.random = home, server, random
        server.script = _slowly
        draft = served_quiz(home / "draft", server, pool=ITEMS, attempts=2)
        frozen = draft.copy(home / "frozen")
        frozen.ok("freeze", STUDY)
        self.before = {"freeze": draft, "run": frozen}
        self.spans = {}
        self.harms = Counter(dict.fromkeys(HARMS, 0))
        self.moments = Counter()  # What each kill left behind.

    def kill_and_finish(self, command):
        while True:
            with tempfile.TemporaryDirectory(dir=self.home, ignore_cleanup_errors=True) as home:
                lab = self.before[command].copy(Path(home))
                if self._kill(lab, command):
                    return self._finish(lab, command)

    def _kill(self, lab, command):
        """False if the command was done first. That also measures how long it takes."""
        shutil.rmtree(lab.root / ".govern", ignore_errors=True)
        process = lab.start(command, STUDY, start_new_session=True)
        while process.poll() is None and not (lab.root / ".govern").exists():  # Past Python's start-up.
            time.sleep(0.002)
        started = time.monotonic()
        # Its work lies mostly at the end, so later moments are likelier.
        delay = self.spans[command] * self.random.random() ** 0.5 if command in self.spans else float("inf")
        while process.poll() is None and time.monotonic() - started < delay:
            time.sleep(0.001)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        out, err = process.communicate()
        assert process.returncode in (0, -signal.SIGKILL), err
        if process.returncode == 0:
            self.spans[command] = time.monotonic() - started
        else:
            self.spans[command] *= 1.05  # Or a machine that has slowed down would see only early kills.
        return process.returncode != 0 and not out

    def _finish(self, lab, command):
        finished, asked = _finished_prompts(lab), len(self.server.calls)
        self.moments[command, _moment(lab, len(finished))] += 1
        is_done = lab.govern(command, STUDY).code == 0 and lab.git("status", "--porcelain") == ""
        found = lab.govern("verify", "--format", "json").json["findings"]
        right = 0
        for rows in lab.ledger().glob("*-items.jsonl"):
            right += sum(
                json.loads(row)["scores"] == {"accuracy": 1} for row in rows.read_text().splitlines()
            )
        counts = (
            not is_done or bool(found) or lab.records() != _RECORDS[command],
            max(ITEMS - right, 0) if command == "run" else 0,
            len(finished.intersection(self.server.prompts[asked:])),
            lab.records().count("attempt") > 1,
        )
        self.harms.update(dict(zip(HARMS, map(int, counts), strict=True)))


def _slowly(call):
    time.sleep(0.02)
    return answer(call)


def _finished_prompts(lab):
    journals = (lab.root / ".govern").rglob("responses-*.jsonl")
    lines = (line for journal in journals for line in journal.read_text().split("\n")[1:-1])
    return {f"Say {json.loads(line)['response']}." for line in lines}


def _moment(lab, responses):
    last = lab.records()[-1] if lab.records() else "draft"
    if last == "attempt" and responses:
        return "all responses stored" if responses == ITEMS else "some responses stored"
    is_clean = not lab.git("--no-optional-locks", "status", "--porcelain")
    return f"{last} committed" if is_clean else f"{last}, with files not committed"
