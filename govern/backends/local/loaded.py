"""A loaded model answering requests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from govern.backends.base import Failure, Generate, Key, Request, Response, Setup, Tokens, Weigh
from govern.backends.local import fast, likelihood, plain
from govern.backends.local.checkpoint import Checkpoint
from govern.backends.local.memory import budget_for, halving, trim_heap
from govern.backends.local.passages import OVERFLOW, Passage, likelihoods_of, passages_of
from govern.backends.local.prompts import PromptError
from govern.backends.local.replies import ReplyReader
from govern.backends.local.sampling import Chooser, Generation
from govern.backends.local.tools import CallReader
from govern.core.errors import GovernError
from govern.core.format.plan import Decoding
from govern.support.errors import first_line

Answer = tuple[Key, Response | Failure]

_TOO_LONG = Response(None, "too_long")
_TRIAL_TEXTS = ("Hello", "Hello, and good morning")  # Of two lengths, so that one is padded.
_TRIAL_FIX = "Try it without `quantize` or `adapter`, in another `dtype`, or with `engine: vllm`."
_DEFAULT_WINDOW = 2048  # For a model that states no context length.


class LoadedModel:
    def __init__(self, artifact: Checkpoint, setup: Setup) -> None:
        self._checkpoint = artifact
        self._setup = setup
        self._calls = CallReader(artifact)
        self._model = artifact.load()
        trim_heap()
        self._budget = budget_for(self._model, artifact.batch_size)

    def respond(self, requests: Sequence[Request]) -> Iterator[Answer]:
        generations: list[Generation] = []
        passages: dict[Key, tuple[Weigh, list[Passage]]] = {}
        for request in requests:
            try:
                if isinstance(request.ask, Generate):
                    generations.append(self._draft(request, request.ask))
                else:
                    passages[request.key] = request.ask, self._passages(request.key, request.ask)
            except _TooLongError:
                yield request.key, _TOO_LONG
            except PromptError as error:
                yield request.key, Failure(error.message)
        for decoding, alike in groupby(generations, lambda one: self._setup.decoding_of(one.request)):
            yield from self._generate(list(alike), decoding)
        yield from self._weigh(passages)

    def try_out(self) -> None:
        """Refuse a model that loads and then cannot answer. It is asked no item."""
        asks: list[Generate | Weigh] = [
            Generate.of_text(text, Decoding(max_new_tokens=2))
            if self._setup.conversations
            else Weigh(text, [" to you"])
            for text in _TRIAL_TEXTS
        ]
        requests = [Request(Key("", str(number), 1), ask, 0) for number, ask in enumerate(asks)]
        try:
            reasons = [one.reason for _, one in self.respond(requests) if isinstance(one, Failure)]
        except GovernError:
            raise
        except Exception as error:  # The libraries raise every kind of exception.
            reasons = [first_line(error)]
        if reasons:
            raise GovernError(f"the model loads, but fails on a trial prompt: {reasons[0]}", fix=_TRIAL_FIX)

    def _draft(self, request: Request, ask: Generate) -> Generation:
        if "tools" in ask.needs:  # A harness's requests are not known before the attempt.
            self._calls.check(with_results=any("tool_calls" in turn for turn in ask.messages))
        prompt, opened = self._checkpoint.prompter.encode_ask(ask)
        context = self._checkpoint.context
        room = context - len(prompt) if self._checkpoint.causal else context - 1
        if room < 1 or len(prompt) > context:
            raise _TooLongError
        return Generation(request, prompt, min(room, self._setup.decoding_of(request).max_new_tokens), opened)

    def _passages(self, key: Key, ask: Weigh) -> list[Passage]:
        artifact = self._checkpoint
        window = ask.window or (artifact.context if artifact.states_context else _DEFAULT_WINDOW)
        passages = passages_of(key, ask, artifact.prompter, window, causal=artifact.causal)
        for passage in passages:
            read = [passage.tokens] if artifact.causal else [passage.context, passage.scored]
            if max(map(len, read)) > artifact.context:
                raise _TooLongError
        return passages

    def _generate(self, generations: Sequence[Generation], decoding: Decoding) -> Iterator[Answer]:
        reader = ReplyReader(self._checkpoint.prompter, decoding.stop, self._setup.keeps_reasoning)
        chooser = Chooser(decoding, self._checkpoint.stops, reader.has_stop_text)
        engine = fast.generate if self._checkpoint.fast else plain.generate
        run = partial(engine, self._model, chooser=chooser, budget=self._budget)
        for generation in halving(run, generations, self._budget):
            if generation.end == "stop" or generation.end == "length":
                text, tokens = reader.text(generation), Tokens(len(generation.prompt), len(generation.tokens))
                response = Response(text, generation.end, opening_mark=generation.opened, tokens=tokens)
                yield generation.request.key, self._calls.with_calls(response, generation)
            else:
                yield generation.request.key, OVERFLOW

    def _weigh(self, requests: dict[Key, tuple[Weigh, list[Passage]]]) -> Iterator[Answer]:
        left = Counter({key: len(passages) for key, (_, passages) in requests.items()})
        yield from ((key, likelihoods_of(*requests[key])) for key in requests if not left[key])
        everything = [passage for _, passages in requests.values() for passage in passages]
        engine = fast.weigh if self._checkpoint.fast else likelihood.weigh
        run = partial(engine, self._model, budget=self._budget)
        for passage in halving(run, everything, self._budget):
            left[passage.key] -= 1
            if not left[passage.key]:
                yield passage.key, likelihoods_of(*requests[passage.key])


class _TooLongError(Exception):
    """The request does not fit the context. It is never cut to fit."""
