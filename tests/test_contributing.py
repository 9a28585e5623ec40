"""A rule, a scorer and a runner are each added by one file, as CONTRIBUTING.md shows."""

import re
import shutil
from pathlib import Path

from tests.support.studies import dataset, endpoint, marked, metric, quiz, rule

ROOT = Path(__file__).parents[1]


def test_the_three_examples_work_as_written(tmp_path):
    shutil.copytree(ROOT / "govern", tmp_path / "clone" / "govern")
    examples = re.findall(r"```python\n# (\S+)\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    assert len(examples) == 3
    for path, code in examples:
        (tmp_path / "clone" / path).write_text(code)
    lab = quiz(tmp_path, {"new": marked("1111")}, [rule(at_least=0.1)])
    lab.write(
        "registry/registry.yaml",
        {"sources": {"items": dataset()}, "endpoints": {"quiz": endpoint({"kind": "contains"})}},
    )
    rules = [rule(metric="quiz.found", at_least=0.1)]
    lab.plan("study", arms={"new": {"runner": "oslo"}}, endpoints={"quiz": {"items": 4}}, rules=rules)
    extended = {"PYTHONPATH": str(tmp_path / "clone")}
    assert "warning[short-title]" in lab.process("freeze", "study", env=extended).err
    assert (
        metric(lab.process("run", "study", "--format", "json", env=extended).json, "quiz.found")["value"] == 1
    )
