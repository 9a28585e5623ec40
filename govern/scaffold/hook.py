"""Adds the validator to a pre-commit configuration, keeping the rest as it is written."""

import json
import re
import shlex
import textwrap

import yaml

from govern.support.errors import InputError

HOOK_CONFIG = ".pre-commit-config.yaml"

_ENTRY = """\
- repo: local
  hooks:
    - id: govern-validate
      name: govern validate
      entry: {command}
      language: system
      always_run: true # Hooks are not told of deleted files.
      pass_filenames: false
      stages: [pre-commit, pre-merge-commit, manual]
"""


def with_hook(config: str, workspace: str) -> str:
    """The configuration with a hook for the workspace at this path from the repository's top."""
    folder = "" if workspace == "." else f"-C {shlex.quote(workspace)} "
    command = f"govern {folder}validate --staged"
    entry = _ENTRY.format(command=json.dumps(command))
    config = config if config.strip() else "repos:\n"
    try:
        before = yaml.safe_load(config)
        repos = before["repos"] or []
        hooks = [hook for repo in repos for hook in repo["hooks"] if hook["id"] == "govern-validate"]
        if any(hook.get("entry", command) == command for hook in hooks):
            return config
        # First in the list: its indentation is known there, whatever follows.
        start = re.search(r"(?m)^repos: *(\[\] *)?(#.*?)?(\r?\n|\Z)(?=(?:\s*#.*\n|\s*\n)*( *)-)?", config)
        if start:
            newline = start[3] or "\n"
            added = textwrap.indent(entry, "  " if start[4] is None else start[4]).replace("\n", newline)
            head = start[0].replace("[]", "", 1 if start[1] else 0).rstrip()
            edited = config[: start.start()] + head + newline + added + config[start.end() :]
            if yaml.safe_load(edited) == before | {"repos": yaml.safe_load(entry) + repos}:
                return edited
    except (yaml.YAMLError, TypeError, KeyError):
        pass
    fix = f"Add this under `repos` yourself:\n{textwrap.indent(entry, '  ')}"
    raise InputError(HOOK_CONFIG, None, "cannot be edited safely", fix=fix)
