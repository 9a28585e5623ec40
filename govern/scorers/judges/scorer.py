"""What the scorers that ask a model judge have in common."""

import gc
from collections.abc import Sequence
from typing import ClassVar

from govern.core.errors import GovernError
from govern.core.format.registry import ScorerSpec
from govern.core.scorers import Criterion
from govern.scorers.built_in import BuiltInScorer
from govern.scorers.judges.base import Judge, Question, Verdict, decide
from govern.scorers.judges.classifier import Classifier
from govern.scorers.judges.granite_guardian import GraniteGuardian
from govern.scorers.judges.pairrm import PairRM
from govern.scorers.judges.prompted import Prompted
from govern.support.errors import require_extra

PROTOCOLS: dict[str, type[Judge]] = {
    "granite-guardian": GraniteGuardian,
    "pairrm": PairRM,
    "prompted": Prompted,
    "classifier": Classifier,
}
BLANK = Verdict(None, "blank response: the judge was not asked")


class JudgedScorer(BuiltInScorer):
    """Turns cases into yes-or-no questions for a judge, which is loaded when first needed."""

    keys: ClassVar[tuple[str, ...]] = ("judge", "protocol", "prompt", "labels", "undecided")

    _judge: Judge | None = None

    @property
    def criterion(self) -> Criterion:
        assert self.entry.criterion is not None
        return self.entry.criterion

    def problems(self) -> list[str]:
        spec, protocol = self._spec(), self._protocol()
        found = [] if spec.judge else ["`judge` is missing: name the model source that judges"]
        if spec.undecided and not 0 < spec.undecided[0] <= spec.undecided[1] < 1:
            found.append(
                f"`undecided` is {spec.undecided}, but it takes two probabilities above 0 and below 1, "
                "the lower first: write, say, [0.4, 0.6]"
            )
        if protocol is None:
            return [*found, self._protocol_problem()]
        found += [
            f"`{key}` has no effect with protocol {spec.protocol}: remove it"
            for key in ("prompt", "labels", "risk")
            if getattr(spec, key) is not None and key not in protocol.keys
        ]
        if "labels" in protocol.keys and len({label.strip().lower() for label in spec.labels or ()}) < 2:
            found.append("the two `labels` are the same: give the positive answer, then the negative one")
        return found + protocol.problems(self.criterion, spec)

    def approximations(self) -> list[str]:
        protocol = self._protocol()
        return protocol.approximations(self.criterion, self._spec()) if protocol else []

    def check(self) -> None:
        """Load the judge and put one short question to it."""
        (reading,) = self._loaded().read([dict.fromkeys(("prompt", *self.criterion.placeholders), "Hello.")])
        if not reading.shown:
            raise GovernError(
                f"the {self.criterion.name} scorer's judge cannot be shown even a one-word response "
                f"({reading.note})",
                fix="shorten `prompt`, or use another judge",
            )

    def close(self) -> None:
        if self._judge is not None:
            import torch

            self._judge = None
            gc.collect()
            torch.cuda.empty_cache()

    def verdicts(self, questions: Sequence[Question | None]) -> list[Verdict]:
        """The judge's verdicts, in order. None stands for a blank response, which is not put to it."""
        asked = [question for question in questions if question is not None]
        readings = iter(self._loaded().read(asked) if asked else ())
        band = self._spec().undecided or self.criterion.undecided
        return [BLANK if question is None else decide(next(readings), band) for question in questions]

    def _spec(self) -> ScorerSpec:
        return self.endpoint.scorer.model_copy(update=self.defaults())

    def _protocol(self) -> type[Judge] | None:
        """The endpoint's protocol, if there is such a one and it can do this scorer's job."""
        protocol = PROTOCOLS.get(self.endpoint.scorer.protocol or "")
        return protocol if protocol and self.criterion.name in protocol.criteria else None

    def _protocol_problem(self) -> str:
        name = self.endpoint.scorer.protocol
        able = ", ".join(
            key for key, protocol in PROTOCOLS.items() if self.criterion.name in protocol.criteria
        )
        if name is None:
            return f"`protocol` is missing: use one of {able}"
        if name in PROTOCOLS:
            return f"protocol {name} cannot judge for a {self.criterion.name} scorer: use one of {able}"
        return f"there is no protocol {name}: use one of {able}"

    def _loaded(self) -> Judge:
        if self._judge is None:
            protocol, folder = self._protocol(), self.context.judge_folder
            if (problems := self.problems()) or protocol is None:
                raise GovernError(f"the {self.criterion.name} scorer cannot run: {'; '.join(problems)}")
            if folder is None:
                raise GovernError(
                    f"the {self.criterion.name} scorer was given no folder to load its judge from"
                )
            require_extra("run", "a model judge", "torch", "transformers")
            from govern.backends.local.loading import pick_device, quiet

            with quiet():
                self._judge = protocol(self.criterion, self._spec(), folder, pick_device(self.context.device))
        return self._judge
