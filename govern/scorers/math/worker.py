"""Runs Math-Verify in a process of its own. Each line in is a question, and each line out its answer.

SymPy can take for ever on a short reply, and Math-Verify's own time limit works only in the main thread
on Unix. Here a watchdog ends the process, whatever it is doing. This file imports nothing of govern.
"""

import faulthandler
import json
import re
import sys
from typing import Any

_BASE = re.compile(r"\d_\{?(\d+)\}?$")


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # So that no library's message is taken for an answer.
    verdict(["$1$"], "$1$")  # Loads the parser before any clock starts.
    print(json.dumps("ready"), file=answers, flush=True)
    for line in sys.stdin:
        seconds, golds, reply = json.loads(line)
        faulthandler.dump_traceback_later(seconds, exit=True)
        found = verdict(golds, reply)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(found), file=answers, flush=True)


def verdict(golds: list[str], reply: str) -> str:
    """One of right, wrong and unread."""
    from math_verify import parse, verify

    given = parse(reply, parsing_timeout=None)
    for gold in golds:
        wanted = parse(gold, parsing_timeout=None)
        if verify(wanted, given, timeout_seconds=None) and not _differ(wanted, given):
            return "right"
    return "unread" if all(isinstance(one, str) for one in given) else "wrong"


def _differ(wanted: list[Any], given: list[Any]) -> bool:
    """Math-Verify rounds to six decimal places and drops a number's base. Some unequal answers pass that."""
    bases = [_BASE.search(str(parsed[-1])) for parsed in (wanted, given)]
    if bases[0] and bases[1] and bases[0][1] != bases[1][1]:
        return True
    gold, answer = wanted[0], given[0]
    if not all(getattr(one, "is_number", False) and getattr(one, "is_real", False) for one in (gold, answer)):
        return False
    if "%" in f"{wanted[-1]}{given[-1]}" or "percent" in f"{wanted[-1]}{given[-1]}":
        return False
    # A fraction or a root may be given rounded. A decimal may not.
    is_written_out = all(one.is_Float or one.is_Integer for one in (gold, answer))
    gap, size = abs((gold - answer).evalf()), abs(gold.evalf())
    return bool(gap.is_Number and gap > size * (1e-13 if is_written_out else 1e-4))


if __name__ == "__main__":
    main()
