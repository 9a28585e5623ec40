"""The workspace code and the harness tasks that a job runs, as they were signed."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from govern.core.format.frozen import Code, Frozen
from govern.support.wording import shortlist
from govern.workspace.code.files import SignedCode, Sources, read_signed
from govern.workspace.code.permission import require_permission

if TYPE_CHECKING:
    from govern.harnesses.tasks.opened import OpenTask


@dataclass
class JobCode:
    """Each part is loaded once, so an edit during the run changes nothing."""

    root: Path  # The folder that the code's paths start from.
    frozen: Frozen
    _harnesses: dict[str, "OpenTask"] = field(default_factory=dict)  # By source name.

    @cached_property
    def files(self) -> Sources:
        return read_signed(self.root, self.frozen.code_files)

    def check_may_run(self) -> None:
        if self.files:
            require_permission(shortlist(list(self.files)))

    def of_function(self, code: Code) -> SignedCode:
        """One function's own files, so that it imports the same whatever else the study holds."""
        return SignedCode(self.root, {path: self.files[path] for path in code.files})

    def harness(self, task: str) -> "OpenTask":
        """The harness's task, provided that it is the frozen one."""
        from govern.harnesses.tasks.opened import open_task

        frozen, name = self.frozen, self.frozen.endpoints[task].source
        if name not in self._harnesses:
            self._harnesses[name] = open_task(self.root, name, frozen.sources[name], frozen.facts[name])
        return self._harnesses[name]
