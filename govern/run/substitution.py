"""The rank test of substitution: where does an arm's response stand among the reference model's own?

Every text is weighed by the reference. If the arm is the reference, its response is just one more sample,
and its rank among them, with ties broken at random, is uniform.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from govern.backends.base import Generate, Key, Request, Weigh
from govern.core.digests import derive_seed, digest_text
from govern.core.format.plan import Substitution
from govern.run.job import Job
from govern.run.replies import taken

_SEED_RANGE = 2**48


def tests_of(job: Job) -> dict[str, Substitution]:
    planned = job.frozen.plan.endpoints
    return {
        name: test for name in job.frozen.tasks if name in planned and (test := planned[name].substitution)
    }


def sample_requests(job: Job, arm: str) -> Iterator[Request]:
    """What a reference arm must answer beside its own items."""
    for key, ask, test in _asks(job, arm):
        for sample in _sample_keys(key, test):
            yield Request(sample, ask, derive_seed(job.frozen.seed, *sample))


def weigh_requests(job: Job, arm: str) -> Iterator[Request]:
    """Each distinct text once, so that equal texts tie exactly."""
    arms, repeats = job.frozen.plan.arms, range(1, job.frozen.plan.repeats + 1)
    for key, ask, test in _asks(job, arm):
        texts = {_text(job, arm, sample) for sample in _sample_keys(key, test)}
        texts |= {
            _text(job, other, key._replace(repeat=r)) for other in arms if other != arm for r in repeats
        }
        for text in sorted(filter(None, texts)):
            yield Request(_weight_key(key, text), Weigh(ask.messages, [text]), 0)


@dataclass
class Ranks:
    job: Job

    @cached_property
    def _tests(self) -> dict[str, Substitution]:
        return tests_of(self.job)

    def of(self, arm: str, key: Key) -> float | None:
        """From 0, less likely than every sample, to 1. None unless all of them have been weighed."""
        test = self._tests.get(key.endpoint)
        if test is None or arm == test.reference:
            return None
        own = self._weight(test, key, _text(self.job, arm, key))
        texts = (_text(self.job, test.reference, sample) for sample in _sample_keys(key, test))
        weights = [weight for text in texts if (weight := self._weight(test, key, text)) is not None]
        if own is None or len(weights) < test.samples:
            return None
        chance = derive_seed(self.job.frozen.seed, "tie", arm, *key) / _SEED_RANGE
        return (sum(weight < own for weight in weights) + chance * (weights.count(own) + 1)) / (
            test.samples + 1
        )

    def _weight(self, test: Substitution, key: Key, text: str | None) -> float | None:
        if not text:
            return None if text is None else float("-inf")
        response = self.job.responses(test.reference).get(_weight_key(key, text))
        if response is None or not response.likelihoods:
            return None
        return response.likelihoods[0].log_probability / max(response.likelihoods[0].tokens, 1)


def _asks(job: Job, arm: str) -> Iterator[tuple[Key, Generate, Substitution]]:
    for task, test in tests_of(job).items():
        if test.reference == arm:
            for key, ask in job.asks(task):
                if key.repeat == 1 and isinstance(ask, Generate):
                    yield key, ask, test


def _sample_keys(key: Key, test: Substitution) -> list[Key]:
    return [
        Key(f"{key.endpoint}/sample", key.id, number, key.template) for number in range(1, test.samples + 1)
    ]


def _weight_key(key: Key, text: str) -> Key:
    return Key(f"{key.endpoint}/weight/{digest_text(text)}", key.id, 1, key.template)


def _text(job: Job, arm: str, key: Key) -> str | None:
    text = taken(job, arm, key).text
    # Stripped, since servers differ in the white space that they return.
    return None if text is None else text.strip()
