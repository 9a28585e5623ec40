"""Requests for a runner, and its answers by item id."""

from contextlib import closing

from govern.backends.base import Generate, Key, Request
from govern.core.digests import derive_seed


def asks(*prompts, repeat=1):
    """A request for each prompt, which is also its id."""
    return [
        Request(Key("quiz", prompt, repeat), Generate([{"role": "user", "content": prompt}]), seed)
        for prompt in prompts
        for seed in [derive_seed(prompt, repeat)]
    ]


def numbered(count):
    return asks(*(f"q{number}" for number in range(count)))


def answers(runner, requests):
    """Run to the end and close. Every request must be answered exactly once."""
    with closing(runner):
        outcomes = list(runner.respond(requests))
    assert sorted(key for key, _ in outcomes) == sorted(request.key for request in requests)
    return {key.id: outcome for key, outcome in outcomes}
