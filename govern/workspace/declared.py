"""What a study last declared, read without verifying it, as the hook needs."""

from pydantic import ValidationError

from govern.core.format.frozen import Frozen
from govern.core.format.names import RECORD_NAME, ledger_folder
from govern.core.format.records import Amendment, Freeze, Statement
from govern.support.errors import InputError
from govern.workspace.tree import Tree


def latest_declaration(tree: Tree, study: str) -> tuple[str, Frozen] | None:
    """The last freeze or amendment and its file's name, unverified. None if a draft or withdrawn."""
    folder = ledger_folder(study)
    for name in sorted((path.rpartition("/")[2] for path in tree.list(folder)), reverse=True):
        match = RECORD_NAME.fullmatch(name)
        if match and match[2] == "withdrawal":
            return None
        if match and match[2] in ("freeze", "amendment"):
            try:
                body = Statement.model_validate_json(tree.read(f"{folder}/{name}") or b"").predicate.body
            except ValidationError:
                body = None
            if not isinstance(body, Freeze | Amendment):
                raise InputError(
                    f"{folder}/{name}", 1, "this record cannot be read", fix="Run `govern verify`."
                )
            return name, body.frozen
    return None
