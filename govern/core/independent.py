"""An independent run: a second signer did the attempt's job once, and signed what came of it."""

from collections.abc import Sequence
from datetime import datetime

from govern.core.digests import digest_value
from govern.core.errors import BreachError
from govern.core.format.records import Outcome, Record, Result, SecondSigner
from govern.core.format.registry import INDEPENDENT_RUN
from govern.core.format.rows import parse_rows
from govern.core.state import Ledger
from govern.core.trust import Signers


def signed_text(attempt: str, outcome: Outcome) -> bytes:
    """What the runner signs. It is not JSON, so its signature can never pass for a record's."""
    lines = [
        "govern independent run",
        f"attempt {attempt}",
        *(f"rows {digest}" for digest in (outcome.rows, *outcome.more_rows)),
        f"environment {digest_value(outcome.environment.as_json())}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def runner_of(result: Result, signers: Signers, time: datetime) -> SecondSigner | None:
    """Who ran it, provided that their key was trusted at `time` and signed this very outcome."""
    if (signed := result.independent) is None:
        return None
    text = signed_text(result.attempt, result.outcome)
    try:
        name = signers.check(text, signed.signature.encode(), signed.key, time)
    except BreachError as breach:
        raise BreachError(
            "bad-independent-run", f"its independent run does not hold: {breach.message}"
        ) from None
    return SecondSigner(signed.key, name, signers.names_of(signed.key))


def check_runner(ledger: Ledger, runner: SecondSigner) -> None:
    """Own runner: whoever signed the plan or an attempt cannot be its second signer, with any key."""
    if ledger.is_of_team(runner.names):
        raise BreachError(
            "bad-independent-run",
            f"an independent run needs a second signer, and {runner.name} signed the plan or an attempt",
            fix="Have another enrolled signer run `govern work DIR --key FILE`.",
        )


def check_result(ledger: Ledger, record: Record[Result], rows: Sequence[bytes]) -> None:
    """Run until it passes: under the policy, the team may only close an attempt with no response at all."""
    if record.runner:
        check_runner(ledger, record.runner)
    elif INDEPENDENT_RUN in ledger.required and not _is_empty(record.body.outcome, rows):
        raise BreachError(
            "missing-independent-run", "the policy requires an independent run, and it has none"
        )


def _is_empty(outcome: Outcome, rows: Sequence[bytes]) -> bool:
    if not outcome.environment.closed_early or outcome.figures.verdict == "pass":
        return False
    return all(row["response"] is None or "reused" in row for row in parse_rows(b"".join(rows)).items)
