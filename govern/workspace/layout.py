"""Where a workspace keeps its files."""

from dataclasses import dataclass
from pathlib import Path

from govern.core.errors import GovernError
from govern.core.findings import PLANS
from govern.core.format.names import ledger_folder

REGISTRY = "registry"
SCRATCH = ".govern"
LOCK = f"{REGISTRY}/lock/observed.json"
ALLOWED_SIGNERS = f"{REGISTRY}/allowed_signers"
REVOKED_SIGNERS = f"{REGISTRY}/revoked_signers"


def plan_file(study: str) -> str:
    return f"{ledger_folder(study)}.yaml"


@dataclass(frozen=True)
class Workspace:
    """A folder that holds a registry and preregistrations."""

    root: Path

    @classmethod
    def find(cls, start: str | Path = ".") -> "Workspace":
        """The nearest workspace at or above `start`, within its git repository."""
        start = Path(start).resolve()
        if not start.is_dir():
            raise GovernError(f"{start} is not a folder", fix="Give -C the workspace's folder.")
        for folder in (start, *start.parents):
            if (folder / REGISTRY).is_dir() or (folder / PLANS).is_dir():
                return cls(folder)
            if (folder / ".git").exists():
                break
        raise GovernError(
            f"no workspace at or above {start}", fix="Run `govern init`, or name one with -C DIR."
        )
