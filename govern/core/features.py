"""What a record needs of its reader, beyond format 1.

A feature is a later key (`Model.key`), an analysis (`analysis/N`) or a scorer (`scorer/KIND/VERSION`).
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from govern.core.analysis.versions import ANALYSES
from govern.core.format.base import Stored
from govern.core.format.frozen import Frozen, Task
from govern.core.scorers import SCORERS


def features_of(model: Stored) -> list[str]:
    return sorted(set(_features(model)))


@cache
def known_features() -> frozenset[str]:
    keys = (f"{model.__name__}.{key}" for model in _subclasses(Stored) for key in model.later_keys)
    scorers = (f"scorer/{kind}/{version}" for kind, versions in SCORERS.items() for version in versions)
    return frozenset({*keys, *scorers, *(f"analysis/{version}" for version in ANALYSES)})


def _features(value: Any) -> Iterator[str]:
    if isinstance(value, Stored):
        for key, default in value.later_keys.items():
            if getattr(value, key) != default:
                yield f"{type(value).__name__}.{key}"
        if isinstance(value, Frozen) and value.analysis is not None:
            yield f"analysis/{value.analysis}"
        if isinstance(value, Task) and value.scorer.kind in SCORERS and value.code.version != "1":
            yield f"scorer/{value.scorer.kind}/{value.code.version}"
        value = vars(value)
    # A long list holds ids or digests, so only a list of models is entered.
    if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], Stored)):
        for inner in value.values() if isinstance(value, dict) else value:
            if isinstance(inner, Stored | dict | list):
                yield from _features(inner)


def _subclasses(base: type[Stored]) -> Iterator[type[Stored]]:
    for model in base.__subclasses__():
        yield model
        yield from _subclasses(model)
