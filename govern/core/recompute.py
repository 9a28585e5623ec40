"""Whether a signed outcome is what its rows come to."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from govern.core.analysis.v1.analyse import Settled, analyse
from govern.core.digests import digest_bytes
from govern.core.errors import BreachError
from govern.core.format.frozen import Frozen
from govern.core.format.names import rows_name
from govern.core.format.records import Outcome
from govern.core.format.rows import parse_rows

_TOLERANCE = 1e-9  # Another platform's libm may differ in the last bits.


def check_outcome(
    record: str, outcome: Outcome, files: Mapping[str, bytes], frozen: Frozen, settled: Settled
) -> None:
    data = files.get(rows_name(record))
    if data is None or digest_bytes(data) != outcome.rows:
        state = "are missing" if data is None else "have been changed"
        raise BreachError("rows-changed", f"the rows that {record} signed {state}")
    if frozen.plan.seed == "witness":
        raise BreachError("unsound-plan", "its items were never drawn")
    recomputed = analyse(frozen, parse_rows(data), settled).model_dump(mode="json")
    for path, signed, found in _differences("", outcome.figures.model_dump(mode="json"), recomputed):
        raise BreachError("wrong-figures", f"it gives {path[1:]} as {signed}, but its rows give {found}")


def _differences(path: str, signed: Any, found: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(signed, dict) and isinstance(found, dict):
        for key in signed | found:
            yield from _differences(f"{path}.{key}", signed.get(key), found.get(key))
    elif isinstance(signed, list) and isinstance(found, list):
        if len(signed) != len(found):
            yield path, f"{len(signed)} entries", len(found)
        for index, pair in enumerate(zip(signed, found, strict=False)):
            yield from _differences(f"{path}[{index}]", *pair)
    elif isinstance(signed, float) and isinstance(found, float):
        if not math.isclose(signed, found, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            yield path, signed, found
    elif signed != found:
        yield path, signed, found
