"""Writes a question with lettered options, and reads the letter that a reply picks.

Every letter is read by the same rules, although "A" and "I" are words too. Otherwise a model's score would
depend on where the right option stands.
"""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import NamedTuple

from govern.scorers.corrections import SECOND_THOUGHT, WAS_WRONG
from govern.scorers.markup import last_marked, plain, unwrapped

LETTERS = ascii_uppercase

_MARKUP = re.compile(
    r"\\(?:boxed|fbox|text(?:bf|it|rm)?|math(?:bf|rm)|mbox)\b|\\[()\[\] ,]|</?(?:answer|b|strong)>|[*_`$#{}]"
)
_NOUN = r"(?:option|choice|letter|answer|alternative)"
_LETTER = re.compile(
    rf"[\s:=>-]*(?i:(?:the )?{_NOUN}:? |选项|選項|la |die |opción )?(?P<open>[(\[\"'<]{{0,2}}) ?"
    r"(?P<letter>[A-Za-z])(?![A-Za-z0-9À-ɏ])(?P<close> ?[)\]>]{1,2}|[\"'](?!\w))?"
)
# After a bare letter, only these show that it is not a word of the sentence, as in "A city" or "B cells".
_ENDS_LETTER = re.compile(
    r"(?![.'-]\w| ?[+=^])[^\S\n]*(?:\Z|[^ A-Za-z0-9]|(?i:because|since|as|which|and|or|but|for|with|due|based"
    r"|given (?:that|the|its)"
    r"|so(?!-)|is|was|that|this|the|it|its|in|if|when|where|while|here|then|therefore|thus"
    r"|hence|although|though|however|not|rather|by|from|according|considering|explanation|reason(?:ing)?"
    r"|i (?:think|believe|hope)|\w+ly(?=[.,!]|\Z)|weil|da|denn|ist|porque|ya|es|car|parce|est|perché|pois"
    r"|omdat)\b)"
)
_ALTERNATIVE = re.compile(
    r"\.?[^\S\n]*(?:[,;|/&、+]|,? ?\(?(?:or|and|as well as|oder|und|ou|et|[oy])\b|[或和与])"
    r"(?: or| and)?(?: (?:maybe|perhaps|possibly|also|it (?:could|might|may) be))?"
)
_ADVERB = r"(?:(?:therefore|thus|then|most likely|\w+ly|indeed|actually),? ){0,2}"
_ANSWER = (
    r"\b(?<!wrong )(?<!incorrect )(?!(?<=remaining )answers)"
    r"(?:answer|(?:correct|right|best|final|closest|my|most \w+) "
    r"(?:option|choice|letter|one|statement|response|match|pick|guess))s?"
)
_STATES = re.compile(
    rf"(?i){_ANSWER}(?:\"? ?[:=]| ?->? |'s |[^\S\n]*\n"
    rf"|(?: (?:to|for|among|from|of) [^.\n]{{1,40}}?| here| choice| option)?,? {_ADVERB}"
    rf"(?:is|are|(?:would|should|must|will|has to|seems to|appears to) be)\b,? ?{_ADVERB})"
    r"|\b(?:i|we)(?:'d|'ll|'m| would| will| am| can| should| must)? (?:have to |going to )?"
    r"(?:pick|choose|chose|select|go(?:ing)? (?:with|for)|say|opt for|answer|vote for|lean towards?)\b"
    r"|(?:antwort|lösung|respuesta|réponse|risposta|resposta|antwoord|odpowiedź|cevap|jawaban(?:nya)?|đáp án"
    r"|ответ|उत्तर|الإجابة|الجواب)(?: (?:correcta?|correcte|corretta|correta|finale?|الصحيحة))?"
    r"(?: ?[:—-]| (?:ist|lautet|es|est|è|é|is|to|adalah|là|هي|هو)\b)"
    r"|(?:答案|答え|正解|解答|回答|정답|답|正确选项|正确的选项)"
    r"(?:应该?|應該?)?(?: ?:|[是为為はが은选選]、?)"
    r"|(?<![不别])(?<!不[应能会该要])(?<!不应该)(?:选择|选(?![项項择])|认为是)"
    r"|(?:^|\n)(?:ans|solution|result|correct) ?:"
)
# A letter that a sentence calls right, or ends on. It counts where nothing else in the reply disagrees.
_CALLED_RIGHT = re.compile(
    r"(?<![\w'(-])(?<![A-Z)] or )(?<![A-Z)] and )(?<![A-Z)], )(?<!nor )(?<![Ii]f )(?<!whether )"
    r"(?<!hile )(?<!though )(?<!hile option )(?<!though option )"
    r"\(?([A-Z])\)?(?: \([^()\n]{1,80}\))? "
    rf"(?:(?:is|would be|must be|seems(?: to be)?|ist|es|est) (?:also )?{_ADVERB}"
    r"(?:(?:the|my|die|la) (?:only )?)?(?:correct[ae]?|richtige?|right(?! \w)|best(?! \w)|answer"
    r"|choice|pick|one(?! \w)|better(?! \w)"
    r"|most (?:accurate|appropriate|likely)|(?:right|best|closest|most \w+) (?:answer|option|choice|one))"
    r"|best \w+s)\b(?![^.\n]{0,20}\?)"
    r"|(?<![A-Za-z])([A-Z])(?:是正确|正确|が正解)"
)
_LEADS_UP = re.compile(
    r"(?i)(?:(?:\b(?:it'?s|(?:it|that|which) (?:is|must be)|so|thus|therefore|hence),?"
    r"|\b(?:i (?:think|believe|guess)|definitely|probably|clearly|likely)|(?<=\w\w)[.!]"
    r"|\b(?:corresponds? to|matches|leaves|is(?= option| choice| \())) |(?:^|\n)(?:option|choice):)"
)
_LISTED = re.compile(r"(?<!\S)\(?([A-Z])(?:[.):](?!\S)|$)", re.MULTILINE)
_OPENS = re.compile(r"[.:,!]|[^\S\n]*(?:\n|\Z|\()| [-—] | (?:because|since|as)\b|です|[^\x00-\x7f]")
_IS_DISMISSED = re.compile(r"[,:]? (?:is|are|was|would|can|does|seems|isn't)\b")
_BRIEF = re.compile(r"(?:Answer: |The (?:correct )?answer is )\(?([A-Z])\)?\.?")
_IS_CALLED_WRONG = re.compile(
    r"[,:]? (?:is|was|would be) (?:wrong|incorrect|not (?:the )?(?:right|correct|answer))\b"
    r"| ?[❌✗✘]| ?[-—:(] ?(?i:wrong|incorrect)\b(?! \w)"
)
_IS_DENIED = re.compile(
    rf"{_IS_CALLED_WRONG.pattern}|[,:]? (?:is|are|was|would be) (?:not|wrong|incorrect|false)\b|[,:]? isn't"
)
# After "A:", which may only stand for "Answer:".
_GIVES_UP = re.compile(r": (?:I (?:don't|do not|can't|cannot)|I'm (?:not|sorry)|I am not|Sorry|None)\b")
_ALONE_ON_A_LINE = re.compile(r"^\(?([A-Z])[.)]?$", re.MULTILINE)
_EXPLANATION = re.compile(r"(?i)\n(?:explanation|reasoning|here's why|(?:why )?the others?\b)")
_AFTER_AN_OPTION = re.compile(r",? (?:because|since)\b.*|,? \(?(?:option )?(?P<letter>[A-Z])\)?\.?$")
_ANY_LETTER = re.compile(r"(?<![A-Za-z])[A-Z](?![a-z])|\n")
# These stand before words that would otherwise state an answer.
_NOT_ASSERTED = re.compile(
    r"(?i)(?:\b(?:if|whether|unless|suppose|assum(?:e|ing)|(?<=i )doubt)"
    r"|(?:n't|\bnot|\bcannot) (?:think|believe|say|mean|sure|certain))(?: that)? "
    r"(?:the )?(?:correct |right |best )?\Z|\b(?:like|e\.g\.,?) [\"']\Z"
    r"|\b(?:(?:some|many|one|you|people|others) (?:might|may|could) (?!conclude|deduce|infer)\w+"
    r"|(?:i|we) (?:\w+ )?thought)(?: that)? the (?:\w+ )?\Z"
    r"|\b(?:(?:an)?other(?: possible| plausible)?|alternative|tempting|worst|least \w+) \Z"
    r"|\b(?:next|second)[ -](?:best )?\Z"
)
_CONDITION = re.compile(r"(?i)\b(?:if|otherwise)\b[^.\n]*would be,? ?\Z")
_TAKEN_BACK = re.compile(
    rf"{SECOND_THOUGHT}(?:{WAS_WRONG}"
    r"|[^.\n]{0,30}?(?<![\w'-])(?P<letter>[A-Z])\)?(?:[.!]?[^\S\n]*(?:\n|\Z)|[.)] ))"
)
_MOST_STATEMENTS = 50  # Bounds the work on a reply that repeats itself.
_NEARBY = 600  # Characters after a letter in which its option's text, or a second letter, is looked for.


class _Pick(NamedTuple):
    letter: str | None  # None for a hedge, or a letter beside another option's text.
    end: int


def listing(options: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False))


def lettered(question: str, options: Sequence[str]) -> str:
    return f"{question}\n\n{listing(options)}\n\nReply with the letter of the right option only."


def picked(reply: str, options: Sequence[str]) -> int | None:
    """The place of the one option that the reply picks. None where it picks none, or hedges."""
    whole = unwrapped(plain(reply))
    letter = _briefly_stated(whole, options) or _alone(whole, options) or _Reply(whole, options).letter()
    return place if letter and (place := LETTERS.index(letter)) < len(options) else None


def _briefly_stated(text: str, options: Sequence[str]) -> str | None:
    """The commonest replies, which need none of the slower rules."""
    return match[1] if (match := _BRIEF.fullmatch(text)) and text not in options else None


def _alone(text: str, options: Sequence[str]) -> str | None:
    """The pick of a text that is one letter, or one option's text."""
    bare = text.strip("()[]{}.:\"'* ").upper()
    if len(bare) == 1 and bare in LETTERS[: len(options)]:
        return bare
    if len(text) > max(map(len, options)) + 8:
        return None
    # Case and marks are ignored only where that leaves one option: Co is not CO.
    for form in (str.strip, _bare):
        wanted = form(text)
        if wanted and len(same := {option for option in options if form(option) == wanted}) == 1:
            return LETTERS[options.index(same.pop())]
    return None


def _bare(text: str) -> str:
    return (text if text.isalnum() else _MARKUP.sub("", plain(text))).strip().removesuffix(".").casefold()


class _Reply:
    """A reply that is more than one letter."""

    def __init__(self, text: str, options: Sequence[str]) -> None:
        self.options = options
        self.text = _MARKUP.sub("", text).strip()
        self.marked = last_marked(text)
        self.marked_end = len(_MARKUP.sub("", text[: self.marked[0]]).strip()) if self.marked else 0

    def letter(self) -> str | None:
        if stated := self._stated():
            if self._is_taken_back(stated):
                return None
            if not _ANY_LETTER.search(self.text, stated.end):
                return stated.letter
            others = {letter for letter, end in self._suggested() if end > stated.end}
            return stated.letter if others <= {stated.letter} else None
        picks = (*self._opening(), *self._suggested())
        if len({pick.letter for pick in picks}) != 1:
            return None
        return None if self._is_taken_back(max(picks, key=lambda pick: pick.end)) else picks[0].letter

    def _is_taken_back(self, pick: _Pick) -> bool:
        return any(one["letter"] != pick.letter for one in _TAKEN_BACK.finditer(self.text, pick.end))

    def _stated(self) -> _Pick | None:
        """The last statement stands, since a reply may correct itself."""
        statements = self._statements()
        (said, is_conditional), boxed = next(statements, (None, False)), self._boxed()
        # "If it were cold, the answer would be B" may correct an earlier answer, or only explain it.
        if said and is_conditional and any(pick.letter != said.letter for pick, _ in statements):
            said = _Pick(None, said.end)
        return boxed if boxed and (said is None or (said.end < boxed.end and said.letter)) else said

    def _statements(self) -> Iterator[tuple[_Pick, bool]]:
        """From the last to the first, each with whether it depends on a condition."""
        for cue in reversed(list(_STATES.finditer(self.text))[-_MOST_STATEMENTS:]):
            if _NOT_ASSERTED.search(self._before(cue.start(), 40)):
                continue
            if pick := self._quoted(cue.end()) or self._at(cue.end()):
                if self.text.startswith("?", pick.end) or _IS_CALLED_WRONG.match(self.text, pick.end):
                    pick = _Pick(None, pick.end)
                # Under a heading, the options may only be copied out.
                on_next_line = "\n" in self.text[cue.end() - 1 : pick.end]
                if not (on_next_line and self._is_listed(pick, lines=2)):
                    yield pick, "would" in cue[0] and bool(_CONDITION.search(self._before(cue.end(), 200)))

    def _before(self, end: int, length: int) -> str:
        return self.text[max(end - length, 0) : end]

    def _boxed(self) -> _Pick | None:
        if self.marked is None:
            return None
        content = _MARKUP.sub("", self.marked[1]).strip()
        if letter := _alone(content, self.options):
            return _Pick(letter, self.marked_end)
        pick = _Reply(content, self.options)._at(0)
        return pick and _Pick(pick.letter, self.marked_end)

    def _opening(self) -> Iterator[_Pick]:
        match = _LETTER.match(self.text)
        if match and (match["close"] or _OPENS.match(self.text, match.end()) or self._after_text(match)):
            pick = self._at(0)
            dismissal = _IS_DENIED if pick and pick.end > match.end() else _IS_DISMISSED
            is_dismissed = pick and any(one.match(self.text, pick.end) for one in (dismissal, _GIVES_UP))
            if pick and not self._is_listed(pick) and not is_dismissed:
                yield pick

    def _suggested(self) -> Iterator[_Pick]:
        text = self.text
        for match in _CALLED_RIGHT.finditer(text):
            is_one_of_two = text.startswith((" too", " as well"), match.end())
            yield _Pick(None if is_one_of_two else match[1] or match[2], match.end())
        start = text.rfind("\n") + 1
        for cue in _LEADS_UP.finditer(text, max(start - 1, 0)):
            found = _LETTER.match(text, cue.end())
            if found and found["letter"].isupper() and (pick := self._last_at(cue.end())):
                is_listed = cue[0][0] in ".!" and _LISTED.search(text, 0, cue.start())
                yield from () if is_listed and pick.end > found.end() else (pick,)
        if start:
            yield from (_Pick(line[1], line.end()) for line in _ALONE_ON_A_LINE.finditer(text))
        if start and (pick := self._last_at(start)) and pick.letter:
            earlier = _LISTED.findall(text, 0, start)
            if not earlier or (pick.letter in earlier and text.endswith("\n\n", 0, start)):
                yield pick

    def _last_at(self, start: int) -> _Pick | None:
        """The letter that stands here, if the reply ends with it."""
        pick = self._at(start)
        return pick if pick and not self.text[pick.end :].strip(" .!)") else None

    def _is_listed(self, pick: _Pick, lines: int | None = None) -> bool:
        """Whether the other options follow this one, as in a copy of the question."""
        following = self.text[pick.end :]
        following = _EXPLANATION.split(following, maxsplit=1)[0]
        if lines:
            following = "\n".join([line for line in following.split("\n") if line.strip()][:lines])
        listed = [one for one in _LISTED.findall(following) if one in LETTERS[: len(self.options)]]
        # A whole list, from A on, explains a pick that came before it.
        explains = listed[:1] == ["A"] and pick.letter in listed and "\n" in following and not lines
        return bool(set(listed) - {pick.letter}) and not explains

    def _at(self, start: int) -> _Pick | None:
        """The letter that stands here, with its option's text if that follows."""
        if (match := _LETTER.match(self.text, start)) is None:
            return None
        letter, end = match["letter"].upper(), self._after_text(match)
        if not (end or match["close"] or _ENDS_LETTER.match(self.text, match.end())):
            return None
        if end is None:
            end = match.end()
            beside = self.text[end : end + _NEARBY].partition("\n")[0].strip(" .:-()")
            if len(beside) > 1 and _alone(beside, self.options) not in (None, letter):
                return _Pick(None, end)
            # The letter may only begin an option's text, as in "E. coli".
            begun = (one for one in self.options if self.text.startswith(one, match.start("letter")))
            if any(len(one) > len("E. ") for one in begun):
                return _Pick(None, end)
        if (joint := _ALTERNATIVE.match(self.text, end)) and self._is_second_letter(joint.end(), letter):
            return _Pick(None, end)
        if joint and "or" in joint[0] and (other := self._quoted(joint.end())) and other.letter != letter:
            return _Pick(None, end)
        return _Pick(letter, end)

    def _is_second_letter(self, start: int, first: str) -> bool:
        match = _LETTER.match(self.text, start)
        if match is None or "\n" in match[0] or match["letter"].upper() == first:
            return False
        is_letter = match["close"] or self._after_text(match) or _ENDS_LETTER.match(self.text, match.end())
        return bool(is_letter) and not _IS_DISMISSED.match(self.text, match.end())

    def _after_text(self, match: re.Match[str]) -> int | None:
        """Where the text of the letter's own option ends, if it follows the letter."""
        place = LETTERS.index(match["letter"].upper())
        if place >= len(self.options) or not (option := _bare(self.options[place])):
            return None
        rest = self.text[match.end() : match.end() + len(option) + 8]
        beside = rest.lstrip(" .:,-—(\"'")
        if beside == rest and not match["close"]:
            return None
        if beside[: len(option)].casefold() != option or beside[len(option) : len(option) + 1].isalnum():
            return None
        end = match.end() + len(rest) - len(beside) + len(option)
        return end + self.text.startswith((")", '"'), end)

    def _quoted(self, start: int) -> _Pick | None:
        """An option's text, where it is all the rest of the line."""
        line = self.text[start : start + _NEARBY].partition("\n")[0]
        letter = _alone(line.strip(" :\"'"), self.options)
        if letter is None and (tail := _AFTER_AN_OPTION.search(line)):
            text = line[: tail.start()].strip(" :\"'(),")
            letter = _alone(text, self.options) if len(text) > 1 else None
            letter = letter if tail["letter"] in (None, letter) else None
        return _Pick(letter, start + len(line)) if letter else None
