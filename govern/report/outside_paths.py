"""Paths outside the workspace, such as the one by which a server names its model.

They may tell of somebody's home folder, so a page or a model card shows only the end of each.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from govern.core.state import Ledger

_OUTSIDE = re.compile(r"[/\\~]|\.\.([/\\]|$)|[A-Za-z]:[/\\]|\w+://")
_HAS_FOLDER = re.compile(r"[^/\\][/\\]+[^/\\]")

Shorten = Callable[[str], str]


def is_outside(path: str) -> bool:
    """Whether the path tells of a folder that is not the workspace's."""
    return _OUTSIDE.match(posixpath.normpath(path.strip())) is not None or "://" in path


def last_part(place: str) -> str:
    if "://" in place:  # Its password and its query may be secrets.
        place = re.split(r"[?#]", place.rpartition("@")[2])[0]
    return re.split(r"[/\\]", place.rstrip("/\\"))[-1].strip() or "unnamed"


def shortener(ledgers: Iterable[Ledger], escape: Callable[[str], str] = str) -> Shorten:
    """A function that cuts the folders from each such path of these ledgers, wherever a text quotes it.

    `escape` is how that text has been escaped.
    """
    # A path with no folder, such as /model, tells nothing, and may be a part of any other text.
    paths = {one for ledger in ledgers for one in _names(ledger) if one and _HAS_FOLDER.search(one)}
    short = {escape(path): escape(f"…/{last_part(path)}") for path in paths if is_outside(path)}
    if not short:
        return lambda text: text
    pattern = re.compile("|".join(map(re.escape, sorted(short, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda match: short[match[0]], text)


def _names(ledger: Ledger) -> Iterator[str | None]:
    """Whatever a report may quote that can be a path."""
    for frozen in (record.body.frozen for record in ledger.declarations):
        yield from (arm.name for arm in frozen.plan.arms.values())
        yield from (name for source in frozen.sources.values() for name in (source.name, source.path))
        yield from (one.name for facts in frozen.facts.values() if facts.task for one in facts.task.datasets)
    for run in ledger.runs:
        yield from (source.path for source in run.attempt.body.sources.values())
        if run.result:
            environment = run.result.body.outcome.environment
            for described in (*environment.arms.values(), *environment.judges.values()):
                yield from described.get("served_model", "").split(" | ")
