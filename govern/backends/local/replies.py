"""From generated tokens to text. Special tokens are dropped, except those that say where the answer is."""

from collections.abc import Sequence

from govern.backends.base import Generate
from govern.backends.local.prompts import Prompter
from govern.backends.local.sampling import Generation
from govern.backends.tool_calls import CALL_MARKS
from govern.support.reasoning import before_stop, marks_among

_MARGIN = 4  # A decoder may spoil the start of a part of a reply.


class ReplyReader:
    def __init__(self, prompter: Prompter, stops: Sequence[str], keeps_reasoning: bool) -> None:
        self._tokenizer = tokenizer = prompter.tokenizer
        self._keeps_marks = prompter.message_handling > 1
        self._stops, self._keeps_reasoning = stops, keeps_reasoning
        # No token is shorter than a byte.
        self._tail = max((len(stop.encode(errors="replace")) for stop in stops), default=0) + _MARGIN
        added = getattr(tokenizer, "added_tokens_decoder", {})
        special = sorted({*tokenizer.all_special_ids, *(id_ for id_ in added if added[id_].special)})
        self._special = dict(zip(special, tokenizer.convert_ids_to_tokens(special), strict=True))

    def has_stop_text(self, generation: Generation) -> bool:
        if not self._stops:
            return False
        tail = self._decode(generation.tokens[-self._tail :])
        return any(stop in tail for stop in self._stops) and self._before_stop(generation) is not None

    def text(self, generation: Generation) -> str:
        cut = self._before_stop(generation) if self._stops else None
        return self._whole(generation) if cut is None else cut

    def _whole(self, generation: Generation) -> str:
        ask = generation.request.ask
        marks = CALL_MARKS if isinstance(ask, Generate) and ask.tools else ()
        return self._decode(generation.tokens, generation.opened, marks)

    def _before_stop(self, generation: Generation) -> str | None:
        text = self._whole(generation)
        return before_stop(text, self._stops, generation.opened, self._keeps_reasoning, is_cut=True)

    def _decode(self, tokens: Sequence[int], opened: str = "", marks: Sequence[str] = ()) -> str:
        special = [self._special[token] for token in tokens if token in self._special]
        kept = {
            token for token in special if token in marks or any(token == stop.strip() for stop in self._stops)
        }
        kept |= marks_among(special, opened) if self._keeps_marks else set()
        if kept:
            tokens = [token for token in tokens if token not in self._special or self._special[token] in kept]
        text: str = self._tokenizer.decode(
            tokens, skip_special_tokens=not kept, clean_up_tokenization_spaces=False
        )
        return text
