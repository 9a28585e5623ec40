"""What makes two arms the same model, and a name for it that is fit to publish."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from govern.core.digests import digest_value
from govern.core.format.records import Artifact
from govern.core.format.registry import Source
from govern.report.outside_paths import last_part
from govern.report.wording import source_words
from govern.site.withheld import public_name
from govern.sources.models import WEIGHTS


@dataclass(frozen=True)
class Identity:
    """A model is its weights, a served name, a recording or code. A source's name is no part of it."""

    kind: str  # That of its arm: model, url, recorded, python or runner.
    files: frozenset[str]  # Digests.
    rest: tuple[str, ...]  # Whatever else tells it from others of its kind.

    @classmethod
    def of(cls, artifact: Artifact) -> "Identity":
        arm = artifact.arm
        match arm.kind:
            case "model":
                adapter = sorted(_weights_in(artifact.adapter_files))
                return cls("model", _weights_in(artifact.files), (arm.quantize or "", *adapter))
            case "url":
                return cls("url", frozenset(), (arm.name or "",))
            case "recorded" if artifact.files:
                return cls("recorded", frozenset(artifact.files.values()), ())
            case "python":
                return cls("python", frozenset(), (arm.python or "", *sorted(artifact.files.values())))
            case _:
                return cls(arm.kind, frozenset(), (artifact.fingerprint,))

    @cached_property
    def id(self) -> str:
        """It names the model's page, so it holds nothing that a user wrote, and no rename changes it."""
        return digest_value([self.kind, sorted(self.files), list(self.rest)])[:20]

    def is_alike(self, other: "Identity") -> bool:
        """Whether only their files differ."""
        return (self.kind, self.rest) == (other.kind, other.rest)


def name_of(artifact: Artifact, sources: Mapping[str, Source]) -> str:
    arm = artifact.arm
    if not arm.model:
        return public_name(arm.name or last_part(arm.recorded or arm.python or arm.runner or ""))
    name = public_name(source_words(arm.model, sources.get(arm.model)))
    return name + f" + {arm.adapter}" * bool(arm.adapter) + f" ({arm.quantize})" * bool(arm.quantize)


def _weights_in(files: Mapping[str, str]) -> frozenset[str]:
    weights = frozenset(digest for name, digest in files.items() if name.endswith(WEIGHTS))
    return weights or frozenset(files.values())
