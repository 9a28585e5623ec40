"""An arm that is a function in the workspace."""

from collections.abc import Iterator, Sequence

from govern.backends.base import Failure, Generate, Key, Request, Response, Runner, Setup
from govern.backends.finish import finish_of, is_broken_off
from govern.backends.tool_calls import calls_in
from govern.workspace.code.function import Function, FunctionError, before_the_attempt

_TRIAL = Generate([{"role": "user", "content": "This is a trial. Say hello."}])
_WANTED = "a text or an assistant's message"


class FunctionRunner(Runner):
    abilities = frozenset({"tools"})

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._function = Function(str(setup.arm.python), ("messages",), setup.code)
        self._described = {"runner": "python"}

    def check(self) -> None:
        """Call it on a made-up message, which is none of the items."""
        with before_the_attempt():
            self._function.load()
            self._try()

    def check_portable(self) -> None:
        """Check nothing, since only the other machine may have the packages and services it needs."""

    def respond(self, requests: Sequence[Request]) -> Iterator[tuple[Key, Response | Failure]]:
        asks = {request.key: request.ask for request in requests if isinstance(request.ask, Generate)}
        for key, ask in asks.items():
            try:
                if ask.tools and "tools" not in self._function.load():
                    self._described = self._described | {"tools": "not taken"}
                yield key, self._reply(ask)
            except FunctionError as error:
                yield key, Failure(error.message)

    def describe(self) -> dict[str, str]:
        return self._described

    def close(self) -> None:
        self._function.close()

    def _try(self) -> None:
        try:
            self._reply(_TRIAL)
        except FunctionError as error:
            # A function that parses its prompts may rightly fail on this one.
            if not error.is_about_input:
                problem = f"{error.problem}, when it was tried on {_TRIAL.messages[0]['content']!r}"
                raise FunctionError(error.file, error.line, problem) from None

    def _reply(self, ask: Generate) -> Response:
        system = self.setup.arm.system
        first = [] if system is None else [{"role": "system", "content": system}]
        reply = self._function([*first, *ask.messages], tools=list(ask.tools))
        if isinstance(reply, str):
            return Response(reply, "stop")
        if not isinstance(reply, dict) or reply.get("role", "assistant") != "assistant":
            raise self._function.returned(reply, _WANTED)
        try:
            text, calls = reply.get("content"), calls_in(reply)
        except ValueError as error:
            raise self._function.returned(reply, f"a message: {error}") from None
        if is_broken_off(reason := reply.get("finish_reason") or reply.get("stop_reason") or "stop"):
            raise self._function.returned(reply, "a message that was finished")
        finish = finish_of(reason)
        if finish == "too_long" or (finish == "filtered" and text is None):
            return Response(None, finish)
        if not (isinstance(text, str) or (text is None and calls)):
            raise self._function.returned(reply, _WANTED)
        return Response(text, finish, tool_calls=calls)
