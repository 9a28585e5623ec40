"""What is said to a chat completions server, and what its replies mean. No network here."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from govern.backends.base import Generate, Response, Setup, Tokens
from govern.backends.finish import finish_of, is_broken_off
from govern.backends.tool_calls import calls_in
from govern.core.errors import GovernError
from govern.core.format.base import Finish
from govern.core.format.plan import Decoding
from govern.sources.item import Message

MAX_TEMPERATURE = 2
MOST_STOPS = 4  # OpenAI's limit. govern cuts the reply at every stop text itself.
SEEDS = 2**31  # Some servers keep the seed in 32 bits.

_MOST_TOKENS = 2**31
_FIRST_FINISHES: dict[str, Finish] = {  # For the studies that release 0.1 froze.
    "stop": "stop",
    "eos_token": "stop",
    "stop_sequence": "stop",
    "tool_calls": "stop",
    "function_call": "stop",
    "length": "length",
    "content_filter": "filtered",
}
_FIRST_BROKEN_OFF = ("abort", "error")
_FILTER = "content_filter"  # Gemini adds its reason after this.
_MALFORMED_CALL = "MALFORMED_FUNCTION_CALL"  # Gemini withholds a call that it cannot read.
_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")  # A server refuses these where there are no tools.
_REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details", "reasoning_text", "thinking")
# As OpenAI, vLLM, llama.cpp and TGI word it.
_TOO_LONG = re.compile(
    r"context_length_exceeded|maximum (context|model) length|exceed_context_size"
    r"|exceeds? the (available )?context|prompt is too long"
    r"|`inputs` tokens \+ `max_new_tokens` must be|`inputs` must have less than",
    re.IGNORECASE,
)
_UNSUPPORTED = re.compile(r"(?i)unsupported[_ ]parameter")
_ABOUT_STOP = re.compile(r"(?i)\bstop(?:_sequences?)?\b")


@dataclass(frozen=True)
class Completion:
    """A response, and what the server said had made it."""

    response: Response
    model: str = ""
    fingerprint: str = ""
    prompt_tokens: int = 0  # 0 where the server does not say.
    reasoned_apart: bool = False  # Whether it holds reasoning beside the response.


def check_decoding(decoding: Decoding) -> None:
    """Refuse settings that a server would never hear of, since the result would still claim them."""
    if decoding.top_k and decoding.temperature:
        raise GovernError(
            "the chat completions protocol has no `top_k`, so a served arm cannot sample as the plan says",
            fix="Take `top_k` out of `decoding`, and use `top_p`.",
        )
    if decoding.temperature > MAX_TEMPERATURE:
        raise GovernError(
            f"the chat completions protocol has no `temperature` above {MAX_TEMPERATURE}",
            fix="Lower `temperature` in `decoding`.",
        )


def messages_of(setup: Setup, ask: Generate) -> list[Message]:
    system: list[Message] = (
        [] if setup.arm.system is None or ask.raw else [{"role": "system", "content": setup.arm.system}]
    )
    return [*system, *ask.messages]


def chat_request(
    setup: Setup, ask: Generate, seed: int, decoding: Decoding, *, renamed_limit: bool = False
) -> bytes:
    body: dict[str, Any] = {
        "model": setup.arm.name,
        **({"prompt": ask.messages[0]["content"]} if ask.raw else {"messages": messages_of(setup, ask)}),
        "max_completion_tokens" if renamed_limit else "max_tokens": decoding.max_new_tokens,
        "temperature": decoding.temperature,
        "top_p": decoding.top_p,
        "seed": seed % SEEDS,
        "stream": False,
    }
    optional = {"stop": decoding.stop[:MOST_STOPS], "tools": ask.tools, "tool_choice": ask.tool_choice}
    body |= {key: value for key, value in optional.items() if value} | (setup.arm.request or {})
    unsent = () if ask.tools else _WITH_TOOLS
    return json.dumps({k: v for k, v in body.items() if v is not None and k not in unsent}).encode()


def read_completion(body: bytes, message_handling: int = 2, *, is_raw: bool = False) -> Completion:
    """The completion in a successful reply. Raises ValueError for anything less than a whole one."""
    reply = _json_object(body)
    match reply:
        case {"choices": [dict(choice)]} if not reply.get("error"):
            message, reason = choice.get("message"), _string(choice.get("finish_reason"))
            if is_raw and "text" in choice:
                message = {"content": choice["text"]}
        case _:
            message, reason = None, ""
    finish = finish_of(reason) if message_handling > 1 else _FIRST_FINISHES.get(reason, "unknown")
    finish = "filtered" if message_handling > 1 and reason.startswith(_FILTER) else finish
    if message_handling > 1 and _MALFORMED_CALL in reason:
        message, finish = {"tool_calls": [{"name": "", "arguments": ""}]}, "stop"
    if message is None and finish == "filtered":
        message = {}
    if not isinstance(message, dict):
        raise ValueError(complaint(body) or "it is not a chat completion")
    if is_broken_off(reason) if message_handling > 1 else reason in _FIRST_BROKEN_OFF:
        raise ValueError(f"generation ended with '{reason}'")
    content = message.get("content")
    reasoned = any(message.get(key) for key in _REASONING_KEYS)
    if message_handling > 1 and isinstance(content, list):
        parts = [
            part for part in content if not (isinstance(part, dict) and part.get("type") in _REASONING_KEYS)
        ]
        content, reasoned = parts, reasoned or len(parts) < len(content)
    text = _text(content)
    if not text:
        text = _text(message.get("refusal")) or text
    if message_handling > 1 and text is None and finish != "filtered" and (reasoned or finish == "length"):
        text = ""  # The model was asked, and gave no answer. That is no gap in the data.
    model, fingerprint = _string(reply.get("model")), _string(reply.get("system_fingerprint"))
    usage = reply.get("usage")
    response = Response(text, finish)
    if message_handling > 1:
        apart = next(filter(None, (_string(message.get(key)) for key in _REASONING_KEYS)), "")
        response = replace(response, tool_calls=calls_in(message), tokens=_tokens(usage), reasoning=apart)
    return Completion(response, model, fingerprint, _prompt_tokens(usage), reasoned)


def complaint(body: bytes) -> str:
    """The server's own words for an error, without the copy of the request that some add."""
    reply = _json_object(body)
    error = reply.get("error") or reply.get("detail") or reply
    if isinstance(error, list):
        error = error[0]
    if not isinstance(error, dict):
        return _string(error)
    words = [_string(error.get(part)) for part in ("code", "type", "message", "msg")]
    places = error.get("loc")  # FastAPI names the key only here.
    words += [_string(places[-1])] if isinstance(places, list) and places else []
    return ": ".join(dict.fromkeys(filter(None, words)))


def listed_models(body: bytes) -> list[str]:
    """The names in a reply to /models. Empty where it is no such list."""
    models = _json_object(body).get("data")
    entries = models if isinstance(models, list) else []
    return [entry["id"] for entry in entries if isinstance(entry, dict) and _string(entry.get("id"))]


def turned_down(status: int, body: bytes) -> Finish | None:
    """Why the server will never take this prompt, if its error says so."""
    if status not in (400, 413, 422):
        return None
    words = complaint(body)
    if words.startswith(_FILTER) or (status == 400 and words.partition(":")[0] == "invalid_prompt"):
        return "filtered"
    return "too_long" if _TOO_LONG.search(words) else None


def wants_renamed_limit(status: int, body: bytes) -> bool:
    """Whether the server asks for `max_completion_tokens`. Others would ignore it, and have no limit."""
    words = complaint(body)
    return status == 400 and "max_completion_tokens" in words and _UNSUPPORTED.search(words) is not None


def refuses_stop(status: int, body: bytes) -> bool:
    return status in (400, 422) and _ABOUT_STOP.search(complaint(body)) is not None


def _prompt_tokens(usage: Any) -> int:
    """The tokens of the prompt, with the cached part that some providers count apart."""
    keys = ("prompt_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return sum(usage[key] for key in keys if type(usage.get(key)) is int) if isinstance(usage, dict) else 0


def _tokens(usage: Any) -> Tokens | None:
    """The tokens read and written. Gemini counts its reasoning only in the total, so that is used too."""
    counts = usage if isinstance(usage, dict) else {}
    read, written, total = _prompt_tokens(usage), counts.get("completion_tokens"), counts.get("total_tokens")
    if type(written) is not int or read <= 0 or written < 0:
        return None
    tokens = Tokens(read, max(written, total - read) if type(total) is int else written)
    return tokens if max(tokens) < _MOST_TOKENS else None


def _text(content: Any) -> str | None:
    if content is None or isinstance(content, str):
        return content
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        parts = [part.get("text", part.get("refusal")) for part in content]
        texts = [part for part in parts if isinstance(part, str)]
        return "".join(texts) if texts else None
    raise ValueError("its content is not text")


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict) and "error" in value[0]:
        value = value[0]  # Gemini puts its errors in a list.
    return value if isinstance(value, dict) else {}


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""
