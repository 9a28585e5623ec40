"""A way in which evidence fails to hold."""

from govern.spec.workspace import ledger_folder
from govern.support.errors import GovernError
from govern.support.findings import Finding, Severity

RESTORE = (
    "Restore the ledger from git. If it cannot be restored, `govern withdraw {study} --reason ...` "
    "acknowledges that: the study then never passes, and the others can go on."
)


class BreachError(GovernError):
    """A record that may not stand where it does. It stops a writer, and is a finding to a verifier."""

    def __init__(self, rule: str, message: str, *, fix: str = "", line: int = 1) -> None:
        super().__init__(message, fix=fix)
        self.rule = rule
        self.line = line

    def finding(self, study: str, file: str) -> Finding:
        return ledger_finding(self.rule, study, file, self.message, line=self.line)


def ledger_finding(
    rule: str,
    study: str,
    file: str,
    message: str,
    *,
    severity: Severity = "error",
    fix: str = "",
    line: int = 1,
) -> Finding:
    fix = fix or (RESTORE.format(study=study) if severity == "error" else "")
    return Finding(rule, severity, f"{ledger_folder(study)}/{file}".rstrip("/"), line, message, fix=fix)
