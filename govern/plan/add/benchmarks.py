"""The catalogue. Each file in catalogue/ is one benchmark, and its name is what `govern add` takes."""

import re
from pathlib import Path

from govern.core.format.registry import Endpoint
from govern.plan.add.proposal import Options, Proposal, checked, corrected, usable_scorer
from govern.workspace.yaml_file import parse

_FOLDER = Path(__file__).with_name("catalogue")


def benchmark_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def find_benchmark(given: str) -> str | None:
    """Whatever its case and punctuation, so that MATH500 is math-500."""
    squeezed = {name.replace("-", ""): name for name in benchmark_names()}
    return squeezed.get(re.sub("[-_ ]", "", given.lower()))


def from_catalogue(root: Path, benchmark: str, options: Options) -> Proposal:
    path = _FOLDER / f"{benchmark}.yaml"
    entry = parse(path.read_bytes(), path.name).data
    endpoint = corrected(entry["endpoint"], options)
    usable_scorer(root, checked(Endpoint, endpoint))
    absent = [
        one["path"]
        for one in entry["sources"].values()
        if "path" in one and not (root / one["path"]).exists()
    ]
    steps = [f"save {entry['download']} as {file}" for file in absent]
    if endpoint != entry["endpoint"] and "limits" not in options.settings:
        steps.append("correct its `title` and `limits`, which describe the benchmark before your changes")
    return Proposal(
        options.name or benchmark,
        entry["sources"],
        endpoint,
        notes=entry.get("notes", []),
        steps=steps,
        shares_items_with=entry.get("shares_items_with", []),
    )
