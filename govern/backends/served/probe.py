"""Finds what a server would refuse, before an attempt is spent on it. No item is sent."""

import difflib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from govern.backends.base import Generate, Setup
from govern.backends.served.protocol import Completion
from govern.backends.served.retry import Fault
from govern.core.errors import GovernError
from govern.core.format.plan import Decoding

PROBE = "Reply with only this JSON: {}"  # OpenAI's JSON mode refuses a prompt without that word.
NO_MODEL = "govern: no such model"

_OPTIONAL = ("seed", "top_p", "temperature")  # Where a server takes only one of two, the first goes.
_ABOUT_TOOLS = re.compile(r"(?i)\btools?\b|tool[-_]c")
_ABOUT_LENGTH = re.compile(r"max_(?:completion_|output_)?tokens")

Send = Callable[[Setup, Generate, int, Decoding], Completion | Fault]


class OtherModelError(GovernError):
    """The server answers, but not with the model that was asked for."""


def check_arm(setup: Setup, listed: Sequence[str], send: Send) -> None:
    """Raise GovernError if the server refuses the arm's name, key or settings."""
    decodings = {repr(one): one for one in (setup.decoding, *setup.decodings.values())}
    probes = [_Probe(setup, ask, decoding, send) for ask in _asks(setup) for decoding in decodings.values()]
    name = str(setup.arm.name)
    is_unlisted = bool(listed) and not any(_is_spelling(name, one) for one in listed)
    for probe in probes:
        outcome = probe.sent()
        # A gateway that falls back to the baseline would have it compared with itself, and pass.
        if isinstance(outcome, Completion) and outcome.model in setup.other_models:
            raise OtherModelError(
                f"the server was asked for '{name}', and answered as another arm's model, '{outcome.model}'",
                fix=f"Have it load '{name}', and turn off any fallback to another model.",
            )
        if fault := _refusal_in(outcome):
            if fix := probe.fix_for(fault):
                raise GovernError(fault.reason, fix=fix)
            if is_unlisted:
                raise _unlisted(name, listed, f", and {fault.reason}")
            fix = "Check the arm's `url`, `name` and `request`."
            raise GovernError(fault.reason, fix=fix + " This study needs /completions." * probe.ask.raw)
    # A list can leave out aliases and deployments. But a server that takes any name would hide a typo.
    if is_unlisted and setup.message_handling > 1 and isinstance(probes[0].sent(name=NO_MODEL), Completion):
        unlisted = _unlisted(name, listed)
        raise OtherModelError(unlisted.message, fix=unlisted.fix)


@dataclass(frozen=True)
class _Probe:
    """A request that differs from the study's own only in its prompt and tools."""

    setup: Setup
    ask: Generate
    decoding: Decoding
    send: Send

    def sent(self, **arm: Any) -> Completion | Fault:
        setup = replace(self.setup, arm=self.setup.arm.model_copy(update=arm))
        return self.send(setup, self.ask, 0, self.decoding)

    def refusal(self, **arm: Any) -> Fault | None:
        return _refusal_in(self.sent(**arm))

    def mended(self, fault: Fault | None) -> dict[str, Any] | None:
        """The `request` that the server takes, found by leaving out each key that it complains of."""
        request = dict(self.setup.arm.request or {})
        while fault:
            sent = [key for key in (*request, *_OPTIONAL) if request.get(key, "") is not None]
            named = [key for key in sent if re.search(rf"(?<!\w){re.escape(key)}(?!\w)", fault.words)]
            if fault.status not in (400, 422) or not named:
                return None
            if named[0] in _OPTIONAL:
                request[named[0]] = None
            else:
                del request[named[0]]
            fault = self.refusal(request=request)
        return request

    def fix_for(self, fault: Fault) -> str:
        """What the user should change, or the empty text if the server's words do not show the cause."""
        arm = self.setup.arm
        if fault.status in (401, 403):
            return f"Check the key in {arm.key_env}." if arm.key_env else "Give the arm a `key_env`."
        if (request := self.mended(fault)) is not None:
            pairs = ", ".join(f"{key}: {json.dumps(value)}" for key, value in request.items())
            return (
                f"Beside `name: {arm.name}`, write `request: {{{pairs}}}`." if pairs else "Remove `request`."
            )
        if self.ask.tools and _ABOUT_TOOLS.search(fault.words):
            return "Use a model that takes tools, and turn on the server's tool calling."
        if _ABOUT_LENGTH.search(fault.words):
            return "Change `max_new_tokens` in `decoding` to what this model allows."
        return ""


def _refusal_in(outcome: Completion | Fault) -> Fault | None:
    """Why the server refuses a probe. None if it takes it, or if the fault is transient."""
    if isinstance(outcome, Fault):
        return None if outcome.transient else outcome
    if outcome.response.finish == "too_long":
        return Fault("the server's context has no room for even a short prompt", words="max_tokens")
    return None


def _asks(setup: Setup) -> Iterator[Generate]:
    if "raw" in setup.needs:
        yield Generate.of_text(PROBE)
    if "raw" not in setup.needs or "tools" in setup.needs or setup.conversations:
        tools = [_tool(setup)] if "tools" in setup.needs else []
        yield Generate([{"role": "user", "content": PROBE}], tools=tools)


def _tool(setup: Setup) -> dict[str, Any]:
    match (setup.arm.request or {}).get("tool_choice"):
        case {"function": {"name": str(name)}}:
            pass
        case _:
            name = "wait"
    parameters = {"type": "object", "properties": {"seconds": {"type": "integer"}}}
    return {"type": "function", "function": {"name": name, "description": "Waits.", "parameters": parameters}}


def _is_spelling(name: str, listed: str) -> bool:
    """Whether a listed name is this model's, perhaps with Gemini's prefix or Ollama's suffix."""
    return listed in (name, f"models/{name}", f"{name}:latest")


def _unlisted(name: str, listed: Sequence[str], more: str = "") -> GovernError:
    nearest = difflib.get_close_matches(name, [one.removeprefix("models/") for one in listed], 3, cutoff=0)
    return GovernError(
        f"the server lists no model named '{name}'{more}",
        fix=f"Correct `name`. The nearest that it lists: {', '.join(nearest)}",
    )
