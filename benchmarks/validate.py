"""How fast `govern validate` is: against check-jsonschema on the reference study, and as sources multiply.

    python -m benchmarks.validate [--peer PATH/TO/check-jsonschema]

Without --peer, check-jsonschema is installed into a temporary environment. It takes one schema a call, so it
is given one that accepts a registry or a plan, and checks both files in one process. Both programs run with
their bytecode cached, in turn, and the medians of wall time are compared.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pydantic import TypeAdapter

from govern.core.format.plan import Plan
from govern.core.format.registry import Registry
from tests.support.hub import reference_hub

GOVERN = str(Path(sys.executable).with_name("govern"))
ROUNDS = 21
MOST_AGAINST_PEER = 0.75
MOST_FOR_TEN_TIMES = 10


def run(command: list[str], folder: Path, env: dict[str, str]) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - began


def medians(jobs: list[tuple[list[str], Path]], env: dict[str, str], rounds: int) -> list[float]:
    times = [[run(command, folder, env) for command, folder in jobs] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def install_peer(folder: Path) -> str:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "check-jsonschema"], check=True)
    return str(folder / "bin/check-jsonschema")


def reference_study(scratch: Path, env: dict[str, str]) -> Path:
    folder = scratch / "reference"
    folder.mkdir()
    run([GOVERN, "init", "--template", "external-alignment"], folder, env)
    with reference_hub(scratch / "hub") as hub:
        run([GOVERN, "pin"], folder, hub.env())
    return folder


def many_sources(scratch: Path, count: int, env: dict[str, str]) -> Path:
    folder = scratch / str(count)
    (folder / "data").mkdir(parents=True)
    run([GOVERN, "init"], folder, env)
    entries = []
    for number in range(count):
        (folder / f"data/{number}.jsonl").write_text(json.dumps({"prompt": f"Question {number}"}) + "\n")
        entries.append(f"  s{number}:\n    kind: dataset\n    path: data/{number}.jsonl\n    licence: MIT\n")
    (folder / "registry/registry.yaml").write_text("sources:\n" + "".join(entries))
    run([GOVERN, "pin"], folder, env)
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    given = parser.parse_args().peer
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        peer = given or install_peer(scratch / "peer")
        env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
        env["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
        schema = scratch / "schema.json"
        schema.write_text(json.dumps(TypeAdapter(Registry | Plan).json_schema()))
        study, validate = reference_study(scratch, env), [GOVERN, "validate"]
        check = [peer, "--schemafile", str(schema), *map(str, sorted(study.glob("*/*.yaml")))]
        ours, theirs = medians([(validate, study), (check, study)], env, ROUNDS)
        few, many = medians(
            [(validate, many_sources(scratch, n, env)) for n in (100, 1000)], env, ROUNDS // 3
        )
    print(f"reference study: govern {ours * 1000:.0f} ms, check-jsonschema {theirs * 1000:.0f} ms")
    print(f"  ratio {ours / theirs:.2f} (target: at most {MOST_AGAINST_PEER})")
    print(f"100 sources {few * 1000:.0f} ms, 1,000 sources {many * 1000:.0f} ms")
    print(f"  ratio {many / few:.2f} (target: at most {MOST_FOR_TEN_TIMES})")
    return int(ours / theirs > MOST_AGAINST_PEER or many / few > MOST_FOR_TEN_TIMES)


if __name__ == "__main__":
    sys.exit(main())
