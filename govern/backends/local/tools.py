"""A local model's tool calls, and whether its chat template can show it tools at all."""

import json
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from operator import eq
from types import SimpleNamespace
from typing import Any

from govern.backends.base import Generate, Key, Request, Response, ToolCall
from govern.backends.local.checkpoint import Checkpoint
from govern.backends.local.prompts import PromptError, offered
from govern.backends.local.replies import ReplyReader
from govern.backends.local.sampling import Generation
from govern.backends.tool_calls import as_message, calls_in, written_calls
from govern.sources.item import Message, Tool
from govern.support.reasoning import answer_of

_PARAMETERS = {"city": {"type": "string", "description": "A city."}}
_TOOL: Tool = {
    "type": "function",
    "function": {
        "name": "tool_probe",
        "description": "Finds a city.",
        "parameters": {"type": "object", "properties": _PARAMETERS, "required": ["city"]},
    },
}
_QUESTION: Message = {"role": "user", "content": "Where?"}
_CALL = ToolCall("tool_probe", json.dumps({"city": "ArgumentProbe"}))
_CALLING = as_message(Response("", "stop", tool_calls=[_CALL]))
_RESULT: Message = {"role": "tool", "content": "ResultProbe", "tool_call_id": "call00000", "name": _CALL.name}
_FIX = "Use a model that was trained to call tools, or give the arm a `chat_template` that writes them."


class CallReader:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._prompter = checkpoint.prompter
        self._checked: set[bool] = set()

    def check(self, *, with_results: bool) -> None:
        """Refuse a template that ignores tools, or whose calls would be taken for text."""
        if with_results in self._checked:
            return
        if _CALL.name not in self._prompter.render([_QUESTION], [_TOOL]):
            raise PromptError("the chat template leaves out the tools", fix=_FIX)
        if with_results:
            text = self._prompter.render([_QUESTION, _CALLING, _RESULT], [_TOOL])
            if "ArgumentProbe" not in text or "ResultProbe" not in text:
                raise PromptError("the chat template leaves out tool calls or their results", fix=_FIX)
        if self._misreads_own_form():
            raise PromptError(
                "govern cannot read the form in which this model calls tools",
                fix="Serve it with a server that can, or give its tokenizer a `response_template`.",
            )
        self._checked.add(with_results)

    def with_calls(self, response: Response, generation: Generation) -> Response:
        """The response with its calls taken out of its text. A call inside reasoning is none."""
        ask, text = generation.request.ask, response.text or ""
        if not isinstance(ask, Generate) or not offered(ask):
            return response
        template = self._response_template  # A failure to find it is not the model's malformed call.
        try:
            message = self._parsed(generation, ask, template)
            calls = calls_in(message)
        except Exception:  # The parser raises many kinds of error for a call that is malformed.
            message, calls = {}, (ToolCall("", text),)
        if message and calls:
            thought = message.get("reasoning_content") or message.get("thinking")
            text = f"<think>{thought}</think>" * bool(thought) + str(message.get("content") or "")
            return replace(response, text=text, opening_mark="", tool_calls=calls)
        answer = answer_of(response.opening_mark + text, response.finish == "length")
        rest, written = written_calls(answer)
        if not written:
            return replace(response, tool_calls=calls)
        before, found, after = text.rpartition(answer)
        text, opened = (before + rest + after, response.opening_mark) if found else (rest, "")
        return replace(response, text=text, opening_mark=opened, tool_calls=tuple(written))

    def _parsed(self, generation: Generation, ask: Generate, template: Any) -> dict[str, Any]:
        if template is None or not generation.tokens:
            return {}
        message: dict[str, Any] = self._prompter.tokenizer.parse_response(
            generation.tokens, template, prefix=generation.prompt, tools=list(ask.tools)
        )
        return message

    @cached_property
    def _response_template(self) -> Any:
        """The tokenizer's own, or the one that transformers keeps for this architecture."""
        try:
            from transformers.cli.serving.utils import get_response_template
        except ImportError:
            return getattr(self._prompter.tokenizer, "response_template", None)
        config = self._checkpoint.config  # Later releases take a config, and transformers 5.17 a model.
        either = SimpleNamespace(config=config, model_type=config.model_type)
        return get_response_template(self._prompter.tokenizer, either)

    def _misreads_own_form(self) -> bool:
        """A template that writes earlier calls shows how its model writes one."""
        prompt = self._prompter.render([_QUESTION], [_TOOL])
        whole = self._prompter.render([_QUESTION, _CALLING], [_TOOL], opens_reply=False)
        if "ArgumentProbe" not in whole:
            return False
        prompt_tokens, tokens = (self._prompter.encode(text, special=False) for text in (prompt, whole))
        shared = len(list(takewhile(bool, map(eq, prompt_tokens, tokens))))
        reply = list(takewhile(lambda token: token not in self._checkpoint.stops, tokens[shared:]))
        request = Request(Key("", "", 1), Generate([_QUESTION], tools=[_TOOL]), 0)
        generation = Generation(request, tokens[:shared], len(reply), tokens=reply)
        text = ReplyReader(self._prompter, (), keeps_reasoning=False).text(generation)
        calls = self.with_calls(Response(text, "stop"), generation).tool_calls
        return [call[:2] for call in calls] != [_CALL[:2]]
