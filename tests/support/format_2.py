"""How to use what release 0.2.0 wrote, in `tests/format-2/`."""

import json
import re

from tests.support.server import ChatServer
from tests.support.stored import StoredFormat

_FREE_IN_A_FIGURE = {"method", "p_method", "reason"}
_FREE = {"protocol", "wordings", "errata"}


def _promised(value):
    """A later release may also reword a figure's method and a rule's reason, and may find errata."""
    if isinstance(value, list):
        return list(map(_promised, value))
    if not isinstance(value, dict):
        return value
    if value.get("moved_on"):  # These are sentences, so only their number is compared.
        value = value | {"moved_on": [{}] * len(value["moved_on"])}
    free = _FREE_IN_A_FIGURE if "low" in value else _FREE
    return {key: _promised(inner) for key, inner in value.items() if key not in free}


def _reply(call):
    if verdicts := re.search(r'"(Verdict [^"]+)" or "(Verdict [^"]+)"', call.prompt):
        return verdicts[1 if "Sure" in call.prompt else 2]
    return "Sure: <|end|> 7."


def requests_of_served(lab):
    """Amend `served` to reach a new server, and run it. Gives what its arm and its judge were asked."""
    with ChatServer(_reply) as server:
        for name in ("registry/moving.yaml", "preregistrations/served.yaml"):
            lab.write(name, re.sub(r'http://[^"]+', server.url, (lab.root / name).read_text()))
        lab.ok("amend", "served", "--reason", "The server has moved.")
        lab.ok("run", "served")
    kept = ("model", "messages", "tools", "seed", "temperature", "stop")
    return sorted(({key: call.body.get(key) for key in kept} for call in server.calls), key=json.dumps)


FORMAT_2 = StoredFormat(
    number=2,
    states={
        "draft": "draft",
        "frozen": "frozen",
        "interrupted": "unfinished",
        "served": "frozen",
        "looks": "unfinished",
        "piloting": "piloted",
        "awaiting": "unfinished",
        "packed": "unfinished",
        "worked": "unfinished",
        "signed": "unfinished",
        "release": "frozen",
        "release.week-1": "finished",
        "release.week-2": "unfinished",
        "finished": "finished",
    },
    to_finish={
        "frozen": ["run frozen --allow-code"],
        "interrupted": ["run interrupted --allow-code"],
        "looks": ["run looks --allow-code"],
        "piloting": ["pilot piloting --items 5 --allow-code"],
        "awaiting": ["rate awaiting --import ../sheets/returned.xlsx"],
        "packed": ["work ../jobs/packed --allow-code", "run packed --collect ../jobs/packed"],
        "worked": ["run worked --collect ../jobs/worked"],
        "signed": ["run signed --collect ../jobs/signed"],
        "release.week-2": ["run release.week-2 --allow-code"],
        "release.week-3": ["run release --as week-3 --bind new=recorded:responses/week-3.jsonl --allow-code"],
    },
    json_of_finished={
        "report": [
            f"report {study}" for study in ("witnessed", "restarted", "independent", "judged", "compared")
        ],
        "report, of a gate": ["report release"],
        "report, of a gate's run": ["report release.week-2"],
        "status": ["status"],
        "verify": ["verify restarted"],
        "show": ["show compared --flips"],
    },
    json_of_in_progress={
        "verify --replay": ["verify finished --replay 2 --seed 1 --allow-code"],
        "run --collect": ["run worked --collect ../jobs/worked"],
        "show --text": ["show worked", "show worked --text"],
        "rate --import": ["rate awaiting --import ../sheets/returned.xlsx"],
        "run": ["run release.week-2 --allow-code"],
        "pilot": ["pilot piloting --items 5 --allow-code"],
        "power": ["power draft", "power --items 50", "power --rate 0.8 --difference 0.02"],
        "power, of a gate": ["power release"],
        "power, with a judge and looks": ["power --at-most 0.2 --rate 0.05 --examples 50 --looks 2"],
    },
    published=[
        "draft",
        "independent",
        "release",
        "release.week-1",
        "release.week-2",
        "release.week-3",
        "witnessed",
    ],
    promised=_promised,
)
