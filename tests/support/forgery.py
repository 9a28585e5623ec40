"""What a key holder can do to their own ledger: change anything, and sign it all again.

forgery = Forgery(finished)
forgery.rows("result")[0]["scores"]["accuracy"] = 1.0
forgery.publish(recompute=True)  # Renumbers, relinks and signs every record.
"""

import json
import shutil
from itertools import pairwise

from govern.core.analysis.versions import analyse
from govern.core.changes import changes_between
from govern.core.digests import digest_bytes
from govern.core.draw import draw_tasks, seed_from
from govern.core.features import features_of
from govern.core.format.frozen import Code, Frozen
from govern.core.format.names import record_name, rows_name, signature_name
from govern.core.format.records import Predicate, encode
from govern.core.format.rows import encode_rows, parse_rows
from govern.ledger.keys import SigningKey
from tests.support.lab import Lab


class Forgery:
    """`records` holds each record's predicate as JSON, with its rows, if any, under "rows"."""

    def __init__(self, lab, study=Lab.STUDY):
        self.lab, self.study, self.records = lab, study, []
        self._keys = {key.fingerprint: key for key in map(_key, lab.home.glob("*.key"))}
        for path in sorted(lab.ledger(study).glob("*.json")):
            record = json.loads(path.read_bytes())["predicate"]
            if (rows := path.with_name(rows_name(path.name))).exists():
                record["rows"] = list(map(json.loads, rows.read_bytes().splitlines()))
            self.records.append(record)

    def record(self, kind):
        """The last record of this kind."""
        return [record for record in self.records if record["body"]["kind"] == kind][-1]

    def body(self, kind):
        return self.record(kind)["body"]

    def rows(self, kind="result"):
        return self.record(kind)["rows"]

    def give_to(self, name, *records):
        """Have these records, or all, signed by another of the lab's keys."""
        key = _key(self.lab.key(name))
        self._keys[key.fingerprint] = key
        for record in records or self.records:
            record["key"] = key.fingerprint

    def sign(self, *, recompute=False, study=None):
        """Write the ledger afresh, with every link in order. `recompute` makes the figures fit the rows."""
        study = study or self.study
        folder = self.lab.ledger(study)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        previous = plan = attempt = frozen = None
        for sequence, record in enumerate(self.records, 1):
            body = record["body"]
            name = record_name(sequence, body["kind"])
            body |= {link: to for link, to in (("plan", plan), ("attempt", attempt)) if to and link in body}
            if "rows" in record:
                rows = encode_rows(record["rows"])
                (folder / rows_name(name)).write_bytes(rows)
                body["outcome"]["rows"] = digest_bytes(rows)
                if recompute:
                    planned = Frozen.model_validate_json(json.dumps(body.get("frozen", frozen)))
                    if nonce := next(
                        (one["body"]["nonce"] for one in self.records if one["body"].get("nonce")), None
                    ):
                        planned = draw_tasks(planned, seed_from(nonce))
                    figures = analyse(planned, parse_rows(rows))
                    figures = _without_later_keys(figures) if record["format"] == 1 else figures
                    body["outcome"]["figures"] = figures.model_dump(mode="json")
            header = record | {"study": study, "sequence": sequence, "previous": previous}
            header.pop("rows", None)
            predicate = Predicate.model_validate_json(json.dumps(header))
            requires = sorted({*predicate.requires, *features_of(predicate.body)})
            data = encode(predicate.model_copy(update={"requires": requires}))
            write_signed(folder / name, data, self._keys[record["key"]].file)
            previous = digest_bytes(data)
            if body["kind"] in ("freeze", "amendment") and attempt is None:
                plan, frozen = previous, body["frozen"]
            elif body["kind"] == "attempt":
                attempt = previous
        return self

    def publish(self, **options):
        """Sign, and leave git no memory of the originals. Returns the lab."""
        erase_history(self.sign(**options).lab)
        return self.lab


def as_format_1(forgery):
    """Publish the ledger as release 0.1 would have signed it: without any later key or kind of record."""
    forgery.records = [record for record in forgery.records if record["body"]["kind"] != "pilot-start"]
    for record in forgery.records:
        rows = {"rows": record.pop("rows")} if "rows" in record else {}
        original = _without_later_keys(Predicate.model_validate_json(json.dumps(record)))
        record.clear()
        record |= original.model_dump(mode="json") | {"format": 1} | rows
    declared = [one["body"] for one in forgery.records if one["body"]["kind"] in ("freeze", "amendment")]
    for before, after in pairwise(declared):
        pair = (Frozen.model_validate_json(json.dumps(body["frozen"])) for body in (before, after))
        after["changes"] = [change.model_dump(mode="json") for change in changes_between(*pair)]
    return forgery.publish(recompute=True)


def _without_later_keys(value):
    if isinstance(value, dict):
        return {key: _without_later_keys(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_later_keys, value))
    if isinstance(value, Code):
        return Code(version="1")
    if not hasattr(value, "later_keys"):
        return value
    return value.model_copy(update=_without_later_keys(dict(value)) | value.later_keys)


def write_signed(path, data, key_file):
    """Store any bytes as a record, with a valid signature."""
    path.write_bytes(data)
    path.with_name(signature_name(path.name)).write_bytes(_key(key_file).sign(data))


def erase_history(lab):
    """Leave the branch with one commit, which holds the files as they are now."""
    lab.git("update-ref", "-d", "HEAD")
    lab.commit("Begin again")
    drop_copies(lab)


def drop_copies(lab):
    """Delete the copies of its runs that govern keeps in a clone."""
    for ref in lab.git("for-each-ref", "--format=%(refname)", "refs/govern").split():
        lab.git("update-ref", "-d", ref)


def remove_records(lab, *numbers, study=Lab.STUDY):
    for number in numbers:
        for path in lab.ledger(study).glob(f"{number:04}-*"):
            path.unlink()


def _key(file):
    return SigningKey.find(file.parent, file)
