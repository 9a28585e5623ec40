"""Cuts a likelihood request into passages that fit the context, with the tokens that lm-eval would score."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from govern.backends.base import Failure, Key, Likelihood, Response, Weigh
from govern.backends.local.prompts import Prompter, PromptError
from govern.support.plain_text import gap_before

OVERFLOW = Failure("the model's logits are not finite: its weights are damaged, or overflow this dtype")


@dataclass(eq=False)
class Passage:
    """Tokens to score, after tokens that are only read."""

    key: Key
    continuation: int  # Which of the request's continuations it counts towards.
    context: list[int]
    scored: list[int]
    log_probability: float = 0.0
    is_greedy: bool = True  # Whether each scored token is the likeliest one.

    @property
    def tokens(self) -> list[int]:
        """What a causal model reads. The last token is only predicted."""
        return (self.context + self.scored)[:-1]


def passages_of(key: Key, ask: Weigh, prompter: Prompter, window: int, *, causal: bool) -> list[Passage]:
    """One passage a continuation, or one a window after an empty context."""
    passages = []
    for index, text in enumerate(ask.continuations):
        if ask.context != "":
            pairs = [_split(ask, text, prompter, causal=causal)]
        elif causal:
            pairs = list(windows(_on_its_own(text, prompter), window, ask.stride or window))
        else:
            raise PromptError("an encoder-decoder model gives no likelihood to a text on its own")
        passages += [Passage(key, index, context, scored) for context, scored in pairs]
    return passages


def likelihoods_of(ask: Weigh, passages: Sequence[Passage]) -> Response | Failure:
    if not all(math.isfinite(passage.log_probability) for passage in passages):
        return OVERFLOW
    parts = defaultdict(list)
    for passage in passages:
        parts[passage.continuation].append(passage)
    likelihoods = [
        Likelihood(
            math.fsum(passage.log_probability for passage in parts[index]),
            sum(len(passage.scored) for passage in parts[index]),
        )
        for index in range(len(ask.continuations))
    ]
    greedy = (all(passage.is_greedy for passage in parts[index]) for index in range(len(likelihoods)))
    return Response(None, "stop", likelihoods, greedy=tuple(greedy) if ask.greedy else ())


def _split(ask: Weigh, continuation: str, prompter: Prompter, *, causal: bool) -> tuple[list[int], list[int]]:
    whole = ask.context if isinstance(ask.context, str) else prompter.render(ask.context)
    is_text = isinstance(ask.context, str)
    if prompter.is_plain and not is_text and continuation:
        continuation = gap_before(continuation, whole) + continuation

    def encode(text: str) -> list[int]:
        if not (is_text or prompter.is_plain):
            return prompter.encode(text, special=False)
        return prompter.encode_text(text)

    # Tokenizers join a space to the word after it, so trailing space is scored with the continuation.
    head = whole.rstrip()
    context = encode(head)
    scored = encode(whole + continuation)[len(context) :] if causal else []
    # Also where the whole continuation merged into the context's last token.
    scored = scored or prompter.encode(whole[len(head) :] + continuation, special=False)
    if not scored:  # It would have probability 1, and beat every other option.
        raise PromptError("a continuation is empty")
    return context or [_start_token(prompter)], scored


def windows(tokens: list[int], window: int, stride: int) -> Iterator[tuple[list[int], list[int]]]:
    """Score every token but the first once: a whole window, then `stride` more at the end of a full one."""
    start, end = 1, 1 + window
    while start < len(tokens):
        end = min(end, len(tokens))
        yield tokens[max(0, end - window - 1) : start], tokens[start:end]
        start, end = end, end + min(stride, window)


def _on_its_own(text: str, prompter: Prompter) -> list[int]:
    """One start token and the text, whatever the tokenizer would add by itself."""
    start = _start_token(prompter)
    if prompter.message_handling == 1:
        return [start, *prompter.encode_text(text)]
    tokens = prompter.encode(text, special=False)
    return tokens if tokens[:1] == [start] else [start, *tokens]


def _start_token(prompter: Prompter) -> int:
    for token in (prompter.tokenizer.bos_token_id, prompter.tokenizer.eos_token_id):
        if token is not None:
            return int(token)
    raise PromptError("the tokenizer has neither a start nor an end token to put before a text")
