"""Digests of a prompt that survive a small rewording. They show that a study's items were run before.

A fuzzy digest has one or two parts, made from the words without case, punctuation or a system message. The
first leaves out the sentences that most of the pool shares. The second leaves out the words with which the
whole pool begins and ends, and is only given where enough words remain to tell the prompt from others.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, takewhile

from govern.core.digests import digest_text
from govern.core.format.frozen import FUZZY_DIGITS
from govern.core.format.registry import Endpoint
from govern.sources.item import Item, text_of
from govern.sources.overlap.words import normalise, split_words
from govern.sources.template import as_shown, placeholders, shown_columns

_SENTENCE_END = re.compile(r"[.?!:;,][\"'”’]*\s|[\n。？！：；，]")
# 3 + 4 is not 3 - 4, so these count as words. A hyphen between letters does not.
_SIGN = re.compile(r"([-+*/=<>^%×÷−()](?!(?<=[^\W\d]-)[^\W\d]))")
_FEWEST_OF_SENTENCES, _FEWEST_OF_WORDS = 3, 6  # Words. Unrelated prompts would share a shorter rest.
_INSTRUCTING = ("system", "developer")

_Words = tuple[str, ...]


def fuzzy_digests_of(pool: Sequence[Item]) -> list[str]:
    """Each item's fuzzy digest, with its parts joined."""
    texts = [list(map(_words, _SENTENCE_END.split(_text(item)))) for item in pool]
    counts = Counter(sentence for sentences in texts for sentence in set(sentences))
    shared = {sentence for sentence, count in counts.items() if count > max(len(pool) / 2, 2)}
    wholes = [tuple(chain.from_iterable(sentences)) for sentences in texts]
    start = _shared_start(wholes)
    end = _shared_start([whole[start:][::-1] for whole in wholes])
    fuzzy_digests = []
    for item, sentences, whole in zip(pool, texts, wholes, strict=True):
        own = tuple(word for sentence in sentences if sentence not in shared for word in sentence)
        middle = whole[start : len(whole) - end]
        first = own if len(own) >= _FEWEST_OF_SENTENCES else whole or (item.digest(),)
        forms = [first, middle] if len(middle) >= _FEWEST_OF_WORDS and middle != first else [first]
        fuzzy_digests.append("".join(digest_text(" ".join(form))[:FUZZY_DIGITS] for form in forms))
    return fuzzy_digests


def fuzzy_digests_as_shown(endpoint: Endpoint, pool: Sequence[Item]) -> list[str]:
    """The fuzzy digests of the items in the endpoint's template.

    Where that shows a prompt which no other item has, the second digest is of the prompt alone. A column
    that is added to the template then hides nothing.
    """
    fuzzy_digests = fuzzy_digests_of([as_shown(endpoint, item, framed=True) for item in pool])
    if "prompt" not in placeholders(endpoint.template or "") and not shown_columns(endpoint, "prompt"):
        return fuzzy_digests
    alone = [fuzzy[-FUZZY_DIGITS:] for fuzzy in fuzzy_digests_of(pool)]
    counts = Counter(alone)
    return [
        fuzzy[:FUZZY_DIGITS] + own if counts[own] == 1 and own != fuzzy[:FUZZY_DIGITS] else fuzzy
        for fuzzy, own in zip(fuzzy_digests, alone, strict=True)
    ]


def _shared_start(texts: Sequence[_Words]) -> int:
    """With how many words they all begin. The first and the last in order differ soonest."""
    pairs = zip(min(texts, default=()), max(texts, default=()), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _text(item: Item) -> str:
    """A labelled example is its prompt and its responses."""
    if "prompt" in item.fields:
        asked = [text_of(message) for message in item.messages if message["role"] not in _INSTRUCTING]
    else:
        asked = [str(item.fields.get("text", ""))]
    roles = ("response", "chosen", "rejected") if "label" in item.fields else ()
    return "\n".join([*asked, *(str(item.fields.get(role, "")) for role in roles)])


def _words(sentence: str) -> _Words:
    parts = _SIGN.split(normalise(sentence))  # Every second part is a sign.
    if len(parts) == 1:
        return tuple(split_words(parts[0]))
    return tuple(
        chain.from_iterable([part] if at % 2 else split_words(part) for at, part in enumerate(parts))
    )
