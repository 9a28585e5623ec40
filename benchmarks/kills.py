"""Kills `freeze` and `run` at random moments, and checks that the same command then loses nothing."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.kills import ITEMS, Killer
from tests.support.lab import isolate
from tests.support.server import ChatServer


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    isolate(pytest.MonkeyPatch())
    with tempfile.TemporaryDirectory() as home, ChatServer() as server:
        killer = Killer(Path(home), server, random.Random(options.seed))
        for number in range(options.kills):
            killer.kill_and_finish("freeze" if number % 4 == 0 else "run")
    print(f"{options.kills} kills (SIGKILL to the process group) of a study with {ITEMS} served items")
    for (command, moment), count in sorted(killer.moments.items()):
        print(f"  {count:4} of {command}: {moment}")
    for harm, count in killer.harms.items():
        print(f"{harm}: {count}")
    return 1 if killer.harms.total() else 0


if __name__ == "__main__":
    sys.exit(main())
