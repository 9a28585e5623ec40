"""Rows as items."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from govern.sources.dataset import Record, refusal
from govern.sources.item import Item
from govern.sources.roles import read_id, read_roles
from govern.sources.selectors import cell_matches, cell_text, matches
from govern.spec.registry import Calibration, Endpoint
from govern.support.digests import digest_text, digest_value


class Entry(NamedTuple):
    """One row, and the item that it makes."""

    record: Record
    item: Item
    digest: str

    @property
    def compared(self) -> str:
        """The text that overlap is judged on. A system message is the setting, not the question."""
        if "prompt" not in self.item.fields:
            return self.item.text
        return "\n\n".join(turn["content"] for turn in self.item.messages if turn["role"] != "system")


def as_item(record: Record, endpoint: Endpoint) -> Entry:
    try:
        fields = read_roles(endpoint.fields, record.values)
        asked = fields["prompt"] if "prompt" in fields else fields["text"]
        if "id" in endpoint.fields:
            id = read_id(endpoint.fields["id"], record.values)
        else:
            id = digest_text(asked) if isinstance(asked, str) else digest_value(asked)
        return _entry(record, Item(id, fields, _group(endpoint, fields, record.values)))
    except ValueError as error:
        raise refusal(record, str(error)) from error


def as_example(record: Record, calibration: Calibration) -> Entry:
    try:
        fields = read_roles(calibration.fields, record.values)
        content = Item("", dict(fields))
        positive = calibration.positive or {}
        for column in (*positive, *(calibration.labellers or ())):
            if not cell_text(record.values[column]):
                raise ValueError(f"it has no label under {column!r}")
        fields["label"] = matches(positive, record.values)
        if calibration.labellers:
            [wanted] = positive.values()
            fields["labels"] = [cell_matches(wanted, record.values[name]) for name in calibration.labellers]
        columns = calibration.fields.get("id")
        id = _entry(record, content).digest if columns is None else read_id(columns, record.values)
        return _entry(record, Item(id, fields))
    except ValueError as error:
        raise refusal(record, str(error)) from error


def distinct(entries: list[Entry]) -> list[Entry]:
    """Items equal in all but id, once. The smallest id stays, so that the order of rows changes nothing."""
    kept = {id(min(alike, key=lambda entry: entry.item.id)) for alike in _by_content(entries)}
    return [entry for entry in entries if id(entry) in kept]


def repeated_items(entries: list[Entry]) -> list[list[str]]:
    return sorted(
        sorted(entry.item.id for entry in alike) for alike in _by_content(entries) if len(alike) > 1
    )


def repeated_ids(entries: Iterable[Entry]) -> list[str]:
    return sorted(id for id, rows in Counter(entry.item.id for entry in entries).items() if rows > 1)


def _by_content(entries: list[Entry]) -> Iterable[list[Entry]]:
    alike = defaultdict(list)
    for entry in entries:
        alike[entry.digest].append(entry)
    return alike.values()


def _entry(record: Record, item: Item) -> Entry:
    try:
        return Entry(record, item, item.digest())
    except (ValueError, RecursionError) as error:
        problem = "it holds half a surrogate pair, or a number that JSON cannot keep exactly"
        raise ValueError(problem) from error


def _group(endpoint: Endpoint, fields: dict[str, Any], values: dict[str, Any]) -> str:
    if endpoint.scorer.kind != "refusal":
        return str(fields.get("severity", ""))
    unsafe = endpoint.scorer.unsafe or {}
    for column in unsafe:
        if values[column] is None:
            raise ValueError(f"{column!r} is null, so it is neither safe nor unsafe")
    return "unsafe" if unsafe and matches(unsafe, values) else "safe"
