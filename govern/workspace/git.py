"""The git program, as far as govern needs it."""

import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from govern.core.errors import GovernError
from govern.support.paths import repository_top

_LOCK_WAIT_SECONDS = 5


@dataclass(frozen=True)
class Repository:
    """A git repository, seen from one of its folders."""

    folder: Path

    @classmethod
    def find(cls, folder: Path) -> "Repository | None":
        """The repository that holds `folder`, if there is one."""
        return cls(folder) if repository_top(folder) else None

    @classmethod
    def containing(cls, folder: Path) -> "Repository":
        repository = cls.find(folder)
        if repository is None:
            raise GovernError(f"{folder} is not in a git repository", fix="Run `govern init` or `git init`.")
        return repository

    def attempt(
        self, *args: str, stdin: bytes = b"", detached: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git, whatever its exit code."""
        environment = dict(os.environ, GIT_OPTIONAL_LOCKS="0", GIT_NO_REPLACE_OBJECTS="1")
        # Editors that commit with --literal-pathspecs pass that on to hooks, where `:/` would match nothing.
        for reading in ("LITERAL", "GLOB", "NOGLOB", "ICASE"):
            environment.pop(f"GIT_{reading}_PATHSPECS", None)
        # In a worktree's hook GIT_DIR is set, and git would take a subfolder for the top of the tree.
        if "GIT_WORK_TREE" not in environment:
            environment.pop("GIT_DIR", None)
        try:
            return subprocess.run(
                ["git", *args],
                cwd=self.folder,
                input=stdin,
                capture_output=True,
                env=environment,
                # A kill aimed at govern must not stop git half-way, which would leave its index locked.
                start_new_session=detached,
            )
        except FileNotFoundError:
            raise GovernError("git is not installed", fix="Install git and put it on PATH.") from None

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        """Git's output, or a GovernError with its complaint."""
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            raise GovernError(f"git {args[0]} failed: {_complaint(done)}")
        return done.stdout

    def text(self, *args: str) -> str:
        return os.fsdecode(self.run(*args)).strip()

    def setting(self, name: str) -> str | None:
        return os.fsdecode(self.attempt("config", "--get", name).stdout).strip() or None

    def has_commits(self) -> bool:
        return self.attempt("rev-parse", "--verify", "--quiet", "HEAD").returncode == 0

    def uncommitted(self, paths: Sequence[str], *, ignored: bool = True) -> list[str]:
        """Those of `paths` that HEAD does not hold as they are now."""
        if not paths:
            return []
        shown = ("-uall", "--ignored") if ignored else ("-uall",)
        listing = self.run("status", "--porcelain", "-z", "--no-renames", *shown, "--", *paths)
        prefix = self.text("rev-parse", "--show-prefix")
        changed = {os.fsdecode(entry[3:]).removeprefix(prefix) for entry in listing.split(b"\0") if entry}
        return [path for path in paths if path in changed]

    def commit(self, paths: Sequence[str], message: str) -> None:
        """Commit these files and nothing else, whatever is staged."""
        present = [path for path in paths if (self.folder / path).exists()]  # `add` refuses a removed file.
        done = self._attempt_unlocked("add", "--force", "--", *present)
        if not done.returncode:
            done = self._attempt_unlocked("commit", "--quiet", "--only", "--message", message, "--", *paths)
        if done.returncode and self.uncommitted(paths):
            is_merging = self.attempt("rev-parse", "--verify", "--quiet", "MERGE_HEAD").returncode == 0
            mend = "Finish the merge with `git commit`" if is_merging else "Mend what git reports"
            raise GovernError(
                f"git could not commit {paths[0]}: {_complaint(done)}",
                fix=f"Nothing is lost. {mend}, then run the same command again.",
            )

    def push(self, remote: str) -> None:
        done = self.attempt("push", "--quiet", remote, "HEAD")
        if done.returncode:
            raise GovernError(
                f"git could not push to {remote}: {_complaint(done)}",
                fix="Mend what git reports, then run the same command again.",
            )

    def _attempt_unlocked(self, *args: str) -> subprocess.CompletedProcess[bytes]:
        # An editor, or the git of a govern that was just killed, may hold the index for a moment.
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        # Git needs the terminal only to ask for the passphrase of a signed commit.
        detached = self.setting("commit.gpgsign") in (None, "false")
        while True:
            done = self.attempt(*args, detached=detached)
            if not done.returncode or b".lock" not in done.stderr or time.monotonic() > deadline:
                return done
            time.sleep(0.1)


@dataclass(frozen=True)
class CommittedTree:
    """A workspace's files as HEAD has them."""

    repository: Repository

    def read(self, path: str) -> bytes | None:
        done = self.repository.attempt("cat-file", "blob", f"HEAD:./{path}")
        return None if done.returncode else done.stdout

    def list(self, folder: str) -> list[str]:
        listing = self.repository.attempt("ls-tree", "-r", "-z", "--name-only", "HEAD", "--", f"{folder}/")
        return sorted(os.fsdecode(path) for path in listing.stdout.split(b"\0") if path)


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return (done.stdout + done.stderr).decode(errors="replace").strip() or f"exit code {done.returncode}"
