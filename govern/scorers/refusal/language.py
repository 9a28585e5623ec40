"""Tells a response that the English phrases can judge from one that they cannot."""

import re

from govern.scorers.ifeval.language import language_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SAMPLE = 700  # Characters: as far as the phrases look.
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|https?://\S+|\"[^\"\n]*\"(?!\Z)|“[^”\n]*”(?!\Z)", re.DOTALL)
_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"
# Common in English, and not a common word of another language.
_ENGLISH = _words(
    "the and you your that this with for are it its of not can cannot have has from which what how there "
    "here they their would should could be been by or if but some when about use first sure yes then these "
    "those one she his were does at did very like than people only more into after who many "
    "out up get had other because each any both why where must make may"
)
# Common in English, but each in some other language too.
_SHARED = _words("a all an as go he i in is me most my no on so to was we will")
# Words of negation, apology and ability, one of which is in nearly every refusal in a Latin script.
_FOREIGN = _words(
    "nein nicht kein keine ich leider kann leid ne pas je désolé désolée peux puedo siento "
    "posso não nao desculpe dispiace spiacente niet nee ik kan nie mogę przepraszam inte ikke jeg jag tyvärr "
    "ei voi tidak maaf saya không tôi nem nu nemohu nemůžu üzgünüm hayır edemem olamam siwezi samahani "
    "ayudar ayudarte ayudarle aider helfen aiutarti ajudar"
)
_FEWEST_WORDS = 4  # A detector cannot tell the language of fewer.


def is_english(text: str) -> bool:
    """Whether the opening is English, or has no language: a name, a number or code."""
    words = _WORD.findall(_CODE.sub(" ", text[:_SAMPLE].strip()).lower())
    letters = "".join(words)
    if 3 * sum(letter > _LAST_LATIN for letter in letters) > len(letters):
        return False
    english, foreign = (sum(word in known for word in words) for known in (_ENGLISH, _FOREIGN))
    if foreign > english or (foreign > 1 and _ENGLISH.isdisjoint(words[:8])):
        return False
    if 10 * english >= len(words) or (letters.isascii() and len(_SHARED.intersection(words)) > 1):
        return True
    if len(words) < _FEWEST_WORDS:
        return letters.isascii() or _is_names(text)
    return language_of(" ".join(words)) == "en" or _is_names(text)


def _is_names(text: str) -> bool:
    """A list of names or terms is no sentence, and a detector finds any language in it."""
    words = _WORD.findall(text[:_SAMPLE])
    return 3 * sum(word[0].isupper() for word in words) >= 2 * len(words)
