"""Starts an engine's server, makes sure that it is the one answering, and asks it as a served arm is."""

import os
import re
import secrets
import shlex
import shutil
import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from govern.backends.base import Failure, Generate, Key, Request, Response, Setup, Weigh
from govern.backends.engines.process import HOST, Process, free_port
from govern.backends.local.prompts import Prompter, PromptError
from govern.backends.served.identity import Identity
from govern.backends.served.protocol import Completion
from govern.backends.served.retry import Fault, Pace, RetryPolicy
from govern.backends.served.runner import ServedRunner
from govern.core.errors import GovernError
from govern.core.format.engines import EngineOptions
from govern.core.format.plan import Arm, Decoding
from govern.sources.item import Message
from govern.support.errors import DeviceFullError
from govern.support.reasoning import marks_among

if TYPE_CHECKING:
    from govern.backends.served.connection import Connection

MODEL, TEMPLATE = "model", "chat-template.jinja"  # In the server's own folder.
PATIENCE_SECONDS = 3600  # For loading, and for one reply. A large model on a slow disk needs much of it.
QUESTION: Message = {"role": "user", "content": "Hello."}

# Both engines take any of their flags from variables such as these, the model's included.
_SETTINGS = re.compile(r"LLAMA_|VLLM_(?!CACHE_ROOT$|WORKER_MULTIPROC_METHOD$)|HF_TOKEN$")
_OFFLINE = (
    "HF_HUB_OFFLINE",
    "TRANSFORMERS_OFFLINE",
    "FLASHINFER_NO_DOWNLOAD",
    "HF_HUB_DISABLE_TELEMETRY",
    "DO_NOT_TRACK",
)
_NO_MEMORY = re.compile(r"(?i)out of memory|free memory|available memory|failed to allocate")
_MOST_CRASHES = 3  # With no response between them.
_UNASKED = Failure("not sent, because the server keeps crashing")
TOOL = {
    "type": "function",
    "function": {"name": "ToolProbe", "description": "Waits.", "parameters": {"type": "object"}},
}


class EngineRunner(ServedRunner):
    """A subclass is one engine: its table of flags, and how to ask it about itself."""

    program: ClassVar[str]
    install: ClassVar[str]  # The command that installs it.
    key_variable: ClassVar[str]
    name_flag: ClassVar[str]
    template_flag: ClassVar[str]
    flags: ClassVar[str]  # Always given. They turn off what the plan does not say.
    option_flags: ClassVar[Mapping[str, str]]  # By key of `engine_options`, with {} for its value.
    in_flight: ClassVar[int]  # Requests at once, unless --batch-size says otherwise.

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, RetryPolicy(tries=2, reply=PATIENCE_SECONDS))
        self._concurrency = setup.batch_size or self.in_flight
        self._options = setup.arm.engine_options or EngineOptions()
        self._process: Process | None = None
        self._name = self._version = ""
        self._context = 0
        self._takes_tools = False

    @abstractmethod
    def _own_flags(self) -> list[str]:
        """Those that name the model, and those that depend on it or on the machine."""

    @abstractmethod
    def _ask_about(self, connection: "Connection") -> tuple[str, int]:
        """The running server's version, and the context that it gives each request."""

    @property
    @abstractmethod
    def _prompter(self) -> Prompter:
        """Shows what the chat template makes of a conversation."""

    @property
    @abstractmethod
    def _special_tokens(self) -> Sequence[str]:
        """Those that the server leaves out of a reply's text, unless it is told to keep them."""

    @abstractmethod
    def _prepare(self, connection: "Connection", ask: Generate) -> tuple[Generate, str]:
        """What to send, and the reasoning mark in which its prompt ends, if govern must read the marks."""

    @abstractmethod
    def _request_keys(self, ask: Generate, kept: Sequence[str]) -> dict[str, Any]:
        """Its own keys of a request. `kept` has the special tokens that must stay in the reply."""

    def _variables(self) -> dict[str, str]:
        return {}

    @property
    def _template(self) -> str | None:
        """The chat template to give the server, in place of the model's."""
        return self.setup.arm.chat_template

    def _weigh(self, connection: "Connection", key: Key, ask: Weigh) -> Response | Failure:
        raise GovernError(f"the engine {self.setup.arm.engine} gives no likelihoods")

    def check_portable(self) -> None:
        if self.setup.arm.chat_template == "none":
            raise GovernError(
                f"the engine {self.setup.arm.engine} cannot apply `chat_template: none`",
                fix="Write the Jinja text of a template there, or use the transformers engine.",
            )
        self._own_flags()

    def check(self) -> None:
        connection = self._connect()
        for decoding in (self.setup.decoding, *self.setup.decodings.values()):
            short = decoding.model_copy(update={"max_new_tokens": 1})
            ask = Generate([QUESTION]) if self._is_chatting else Generate.of_text("Hello.")
            if isinstance(fault := self._complete(connection, self.setup, ask, 0, short), Fault):
                raise GovernError(fault.reason, fix="Check `decoding` and `engine_options`.")

    def respond(self, requests: Sequence[Request]) -> Iterator[tuple[Key, Response | Failure]]:
        """A request that crashes the server fails. The rest go to a new one, or they would never be asked."""
        crashes = 0
        while requests and crashes < _MOST_CRASHES:
            self._connect()
            if any(isinstance(one.ask, Generate) and "tools" in one.ask.needs for one in requests):
                self._check_tools()  # A harness's requests are not known before the attempt.
            unasked = set()
            for key, outcome in super().respond(requests):
                if outcome is _UNASKED:
                    unasked.add(key)
                else:
                    crashes = crashes if isinstance(outcome, Failure) else 0
                    yield key, outcome
            if requests := [one for one in requests if one.key in unasked]:
                crashes += 1
                self.close()
        yield from ((one.key, _UNASKED) for one in requests)

    def describe(self) -> dict[str, str]:
        variables = [f"{name}={value}" for name, value in self._variables().items()]
        facts = {
            "engine": self.setup.arm.engine,
            "engine_version": self._version,
            "flags": shlex.join([*variables, self.program, *self._flags()]),
            "context_length": self._context,
            "batch_size": self._concurrency,
            "device": (self.setup.device or "automatic").partition(":")[0],
            **(self._prompter.facts if self._version else {}),
        }
        return {name: str(value) for name, value in facts.items() if value}

    def close(self) -> None:
        super().close()
        process, self._process = self._process, None
        if process:
            process.stop()

    @property
    def _folder(self) -> Path:
        if (source := self.setup.arm.model) not in self.setup.folders:
            raise GovernError("the arm has no model's files", fix="Name them with `run --bind ARM=SOURCE`.")
        return self.setup.folders[str(source)]

    @property
    def _is_chatting(self) -> bool:
        arm = self.setup.arm
        return bool(self.setup.conversations or arm.system is not None or arm.template_options)

    def _flags(self) -> list[str]:
        given = self._options.as_json()
        chosen = [flag.format(given[key]) for key, flag in self.option_flags.items() if key in given]
        template = [self.template_flag, TEMPLATE] if self._template else []
        return [*self._own_flags(), *" ".join([self.flags, *chosen]).split(), *template]

    def _connect(self) -> "Connection":
        if self._connection is None:
            self.check_portable()
            try:
                self._start()
            except BaseException:
                self.close()
                raise
        assert self._connection is not None
        return self._connection

    def _start(self) -> None:
        from govern.backends.served.connection import Connection

        arm = self.setup.arm
        if (program := shutil.which(self.program)) is None:
            raise GovernError(
                f"the engine {arm.engine} is not installed: there is no `{self.program}` on the PATH",
                fix=self.install,
            )
        port, key, self._name = free_port(), secrets.token_hex(24), f"govern-{secrets.token_hex(8)}"
        address = ["--host", HOST, "--port", str(port), self.name_flag, self._name]
        files: dict[str, Path | str] = {MODEL: self._folder}
        files |= {TEMPLATE: self._template} if self._template else {}
        environment = _environment(self.setup.device) | self._variables() | {self.key_variable: key}
        self._process = Process([str(Path(program).absolute()), *self._flags(), *address], environment, files)
        self._identity = Identity({"served_model": self._name})

        served = Arm(url=f"http://{HOST}:{port}/v1", name=self._name)
        self._connection = Connection(served, self._retry_policy, self._concurrency, key=key)
        with closing(Connection(served, self._retry_policy, 1)) as stranger:
            self._wait(self._process, stranger)
            # Another program may have taken the port first. It would not know the name, or not need the key.
            is_locked = stranger.status_of("/v1/completions", {}) == 401
        if not is_locked or self._name not in self._connection.list_models():
            raise GovernError(
                f"the server on port {port} is not the {self.program} that govern started, with its key",
                fix=f"Run again. If that does not help, check that `{self.program}` is the engine itself.",
            )
        try:
            self._version, self._context = self._ask_about(self._connection)
        except (LookupError, TypeError):
            message = f"this {self.program} does not state its version and context"
            raise GovernError(message, fix=f"Update it: {self.install}") from None
        self._check_requests()
        self._process.forget_log()

    def _wait(self, process: Process, connection: "Connection") -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while connection.status_of("/health") != 200:
            if process.has_ended(within=0.05):
                words = process.last_words()
                raise (DeviceFullError if _NO_MEMORY.search(words) else GovernError)(
                    f"{self.program} stopped before it was ready: {words}",
                    fix="If memory ran out, lower `context_length` in `engine_options`, or use more GPUs. "
                    f"If it does not know the model or a flag, update it: {self.install}",
                )
            if time.monotonic() > deadline:
                raise GovernError(f"{self.program} was not ready after {PATIENCE_SECONDS} s")

    def _check_requests(self) -> None:
        """Refuse what the server would pass over in silence."""
        if self._is_chatting:
            self._prompter.check(self.setup.conversations, has_calls="tools" in self.setup.needs)
        if "tools" in self.setup.needs:
            self._check_tools()

    def _check_tools(self) -> None:
        if not self._takes_tools and "ToolProbe" not in self._prompter.render([QUESTION], [TOOL]):
            raise PromptError(
                "the chat template leaves out the tools",
                fix="Use a model that takes tools, or give the arm a `chat_template` that writes them.",
            )
        self._takes_tools = True

    def _check_decoding(self, decoding: Decoding) -> None:
        """Both engines take all of it."""

    def _answer(self, connection: "Connection", pace: Pace, request: Request) -> Response | Failure:
        if self._if_stopped():
            return _UNASKED
        if isinstance(request.ask, Weigh):
            return self._weigh(connection, request.key, request.ask)
        return super()._answer(connection, pace, request)

    def _complete(
        self, connection: "Connection", setup: Setup, ask: Generate, seed: int, decoding: Decoding
    ) -> Completion | Fault:
        try:
            outcome = self._if_stopped() or self._generate(connection, setup, ask, seed, decoding)
        except GovernError as error:
            outcome = Fault(error.message)
        return (self._if_stopped(within=0.2) or outcome) if isinstance(outcome, Fault) else outcome

    def _generate(
        self, connection: "Connection", setup: Setup, ask: Generate, seed: int, decoding: Decoding
    ) -> Completion | Fault:
        ask, opened = self._prepare(connection, ask)
        # Without its marks, reasoning would be scored as the answer. So would what follows a stop text.
        stops = (stop.strip() for stop in decoding.stop)
        kept = {*self._marks, *(stop for stop in stops if stop in self._special_tokens)}
        options = None if ask.raw else setup.arm.template_options
        keys = {"top_k": decoding.top_k or None, "chat_template_kwargs": options}
        # A reply that is asked for again keeps the keys of its first try.
        keys |= self._request_keys(ask, sorted(kept)) | (setup.arm.request or {})
        arm = setup.arm.model_copy(update={"name": self._name, "request": keys})
        if opened and not setup.keeps_reasoning:  # The server would stop inside the reasoning.
            decoding = decoding.model_copy(update={"stop": []})
        outcome = super()._complete(connection, replace(setup, arm=arm), ask, seed, decoding)
        if opened and isinstance(outcome, Completion):
            return replace(outcome, response=replace(outcome.response, opening_mark=opened))
        return outcome

    @cached_property
    def _marks(self) -> set[str]:
        return marks_among(self._special_tokens)

    def _if_stopped(self, within: float = 0) -> Fault | None:
        """Once it has stopped, its port is anybody's."""
        with suppress(ValueError, OSError):  # The runner was closed while this request was open.
            if (process := self._process) and not process.has_ended(within):
                return None
            if process:
                return Fault(f"{self.program} has stopped: {process.last_words()}", fatal=True)
        return Fault(f"{self.program} was stopped", fatal=True)

    def _sized(self, completion: Completion, ask: Generate) -> Completion:
        return completion  # Neither engine cuts a prompt, with these flags.


def _environment(device: str | None) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not _SETTINGS.match(name)}
    kept |= dict.fromkeys(_OFFLINE, "1")
    kept["XDG_CONFIG_HOME"] = "config"  # It does not exist, so no settings file of the user's is read.
    if device == "cpu":
        kept["CUDA_VISIBLE_DEVICES"] = ""
    elif device not in (None, "cuda", "mps"):
        raise GovernError(
            f"an engine cannot be put on the device {device!r}",
            fix="Leave out --device, and choose its GPUs with CUDA_VISIBLE_DEVICES.",
        )
    return kept
