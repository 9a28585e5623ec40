"""Gives each frozen item the scores of its one row in a log or a table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from govern.backends.base import Key, Response
from govern.harnesses.gaps import refuse_gaps
from govern.harnesses.identity import Items, Rows, Wanted, contrast, differences, nearest
from govern.harnesses.inspect_metrics import CONVERTED
from govern.harnesses.leaks import leaked
from govern.harnesses.matching import Claims, Matcher, ambiguous
from govern.harnesses.reply import LEAKED, MORE_REPEATS, Reply
from govern.harnesses.scores import as_score, meant_by, unread_notes
from govern.support.errors import InputError
from govern.support.wording import counted, shortlist

_OTHER_ITEM_FIX = (
    "Run the harness on the frozen items, which `govern items` writes out. If they are the same items, give "
    "the endpoint the `fields` that the harness reads: `prompt`, and `choices` or `answer` if it has them."
)


_OTHER_TASK_FIX = (
    "Run the harness on the pinned task, with the source's `options`, and on all its samples: lm-eval's "
    "solved examples depend on which are selected."
)


class Imported(NamedTuple):
    """An endpoint whose scores come from a recorded arm's files."""

    scores: Mapping[str, str]  # The log's name for each of its metrics.
    items: Mapping[str, Wanted]
    repeats: int
    is_binary: bool = False


def take_scores(
    endpoints: Mapping[str, Imported], files: Sequence[Sequence[Reply]], others: Collection[Key], name: str
) -> dict[Key, Response]:
    """`files` holds each file's rows, and `others` the keys of the plan's other endpoints.

    Long responses come and go as their stand-ins, so nothing here may read a response's text.
    """
    responses: dict[Key, Response] = {}
    for endpoint, imported in endpoints.items():
        rivals = {key.id: key for key in others} | {
            id_: Key(other, id_, 1)
            for other, theirs in endpoints.items()
            for id_, item in theirs.items.items()
            if id_ in imported.items and item.messages != imported.items[id_].messages
        }
        matcher = _ScoreMatcher(endpoint, imported, rivals)
        for replies in files:
            matcher.add([reply for reply in replies if reply.endpoint in (None, endpoint)])
        responses |= matcher.responses(name)
    return responses


class _ScoreMatcher:
    def __init__(self, endpoint: str, imported: Imported, rivals: Mapping[str, Key]) -> None:
        self._endpoint, self._imported, self._rivals = endpoint, imported, rivals
        self._items, self._claims = Items(imported.items), Claims()
        self._unmatched: list[Reply] = []
        self._fix = _OTHER_TASK_FIX if self._items.by_digest else _OTHER_ITEM_FIX
        self._names: set[str] = set()
        self._mismatches: dict[str, tuple[Reply, str]] = {}
        self._has_more_repeats: set[str] = set()

    def add(self, replies: Sequence[Reply]) -> None:
        if self._items.by_digest:
            replies = [one._replace(id=one.logged.number or one.id) for one in replies]
        names = {name for reply in replies for name in reply.logged.scores}
        self._names |= names
        meant = {metric: meant_by(score, names) for metric, score in self._imported.scores.items()}
        # A log in which every sample failed has no scores, and still counts as a try.
        is_failed = all(reply.response.text is None and not reply.logged.is_textless for reply in replies)
        if not all(meant.values()) and (names or not is_failed):
            return
        rows = Rows(replies, self._items)
        ids = [self._item_of(reply, rows) for reply in replies]
        found = [(reply, id_) for reply, id_ in zip(replies, ids, strict=True) if id_ is not None]
        self._unmatched += [reply for reply, id_ in zip(replies, ids, strict=True) if id_ is None]
        named = {id_ for reply, id_ in found if reply.id == id_}
        leaks = leaked([(reply.logged, id_) for reply, id_ in found], self._items)
        for (reply, id_), is_leaked in zip(found, leaks, strict=True):
            # Beside a row that names the item, one with another id is a copy that was not drawn.
            if id_ in named and reply.id not in (None, id_):
                continue
            if reply.repeat > self._imported.repeats:
                self._has_more_repeats.add(id_)
            else:
                key = Key(self._endpoint, id_, reply.repeat)
                self._claims.add(key, self._scored(reply, meant, is_leaked), (reply.file, reply.line))

    def responses(self, name: str) -> dict[Key, Response]:
        imported, claims = self._imported, self._claims
        for score in imported.scores.values():
            if not meant_by(score, self._names) and (self._names or not claims.responses):
                known = shortlist(repr(one[:60]) for one in sorted(self._names))
                fix = f"It has: {known}." if known else "Add that column, or score the log."
                raise InputError(name, None, f"there is no score {score!r} for {self._endpoint}", fix=fix)
        repeats = range(1, imported.repeats + 1)
        keys = [Key(self._endpoint, id_, repeat) for id_ in imported.items for repeat in repeats]
        if absent := [key.id for key in keys if key.repeat == 1 and key not in claims.responses]:
            self._refuse_other_items(absent)
        refuse_gaps(name, keys, claims, Matcher({}), reworded_fix=self._fix)
        return {
            key: replace(one, notes=(*one.notes, MORE_REPEATS)) if key.id in self._has_more_repeats else one
            for key, one in ((key, claims.responses.brief[key]) for key in keys)
        }

    def _item_of(self, reply: Reply, rows: Rows) -> str | None:
        fitting, wanted = [], self._imported.items
        for id_ in rows.candidates(reply):
            if difference := next(differences(reply.logged, wanted[id_]), None):
                if reply.id == id_ or id_ not in self._mismatches:
                    self._mismatches[id_] = reply, difference
            else:
                fitting.append(id_)
        if reply.id in fitting:
            if reply.logged.held is None and reply.endpoint is None and reply.id in self._rivals:
                raise ambiguous(reply, [Key(self._endpoint, str(reply.id), 1), self._rivals[str(reply.id)]])
            return reply.id
        if reply.id_binds and reply.id in wanted:  # A table's id says which item the row is.
            return None
        if len(fitting) > 1:
            raise ambiguous(reply, [Key(self._endpoint, id_, 1) for id_ in fitting])
        return next(iter(fitting), None)

    def _scored(self, reply: Reply, meant: Mapping[str, list[str]], is_leaked: bool) -> Response:
        if reply.response.text is None and (reply.logged.is_failed or not reply.logged.is_textless):
            return reply.response  # It failed, whatever score the harness then gave it.
        scores = {one: _score(reply, names, self._imported.is_binary) for one, names in meant.items()}
        scorers = {names[0].partition("/")[0] for names in meant.values()}
        graders = sorted(note for scorer, note in reply.logged.graders.items() if scorer in scorers)
        unread = [one for one, (name,) in meant.items() if name in reply.logged.unread]
        return replace(
            reply.response,
            finish="length" if reply.logged.is_limited else reply.response.finish,
            scores=dict.fromkeys(scores) if is_leaked else scores,
            notes=(*reply.response.notes, *graders, *[LEAKED] * is_leaked, *unread_notes(scores, unread)),
        )

    def _refuse_other_items(self, absent: Sequence[str]) -> None:
        """Show how the row that seems to be meant for an absent item differs from it."""
        left = [one for one in self._unmatched if one.logged.held]
        id_ = next((id_ for id_ in absent if id_ in self._mismatches), absent[0])
        text, named = self._items.texts[id_], [one for one in left if one.id == id_]
        if id_ in self._mismatches:
            reply, difference = self._mismatches[id_]
        elif near := next((one for one in named if one.id_binds), None) or nearest(text, named or left):
            reply, difference = near, contrast("prompt", text, str(near.logged.held))
        else:
            return
        problem = (
            f"{self._endpoint} has {counted(len(absent), 'frozen item')} without a row. "
            f"This row is the nearest to {id_!r}, but {difference}"
        )
        raise InputError(reply.file, reply.line, problem, fix=self._fix)


def _score(reply: Reply, names: Sequence[str], is_binary: bool) -> float | None:
    if len(names) > 1:
        fix = f"Name one in the endpoint's scorer: {shortlist(repr(name[:60]) for name in names)}."
        raise InputError(reply.file, None, "several scores in this log have that name", fix=fix)
    [name] = names
    if name in reply.logged.edited:
        problem = f"the score {name!r} of sample {reply.id!r} was edited after the run"
        fix = "Use the log as the scorer left it. For grades that people gave, use the `people` scorer."
        raise InputError(reply.file, reply.line, problem, fix=fix)
    if name in reply.logged.converted:
        fix = "Export a table with the converted scores, or have the scorer give numbers from 0 to 1."
        raise InputError(reply.file, None, f"the score {name!r} cannot be taken: {CONVERTED}", fix=fix)
    try:
        score = as_score(value := reply.logged.scores.get(name))
    except ValueError:
        problem = f"the score {name!r} is {repr(value)[:60]}, and not a number from 0 to 1"
        fix = "Name another score, or export a table with this one scaled."
        raise InputError(reply.file, reply.line, problem, fix=fix) from None
    if is_binary and score not in (None, 0, 1):
        problem = f"the score {name!r} is {score:g}, and `binary: true` allows only 0 and 1"
        raise InputError(reply.file, reply.line, problem, fix="Remove `binary`, and amend the study.")
    return score
