"""Reads plain numbers. A number that is only a part of a larger expression is never read as the answer."""

import re
from decimal import Decimal
from typing import NamedTuple

from govern.scorers.answers import final_line
from govern.scorers.corrections import SECOND_THOUGHT, correction
from govern.scorers.markup import last_marked, plain, unwrapped

_CURRENCY = "$€£¥₹₩₽"
_EXPONENT = r"(?:[eE][-+]?\d{1,3}(?!\d))?"
_GROUPED = r"(?!0)\d{1,3}(?:,\d{3})+|(?!0)\d{1,2}(?:,\d\d)+,\d{3}"  # 1,000,000 and India's 10,00,000.
_AMOUNT = re.compile(
    rf"(?P<lead>[-+]?(?:\\?[{_CURRENCY}] ?)?|\\?[{_CURRENCY}]-)"
    rf"(?P<digits>(?:(?:{_GROUPED}|\d+)(?:\.\d+)?|\.\d+){_EXPONENT})\.?"
)
_THOUSANDS = re.compile(r"(?<=\d)(?:\{,\}|\\,|,\\! ?|\\ |[ '])(?=\d{3}(?!\d))")
_WIDE_COMMA = re.compile(r"，(?!\d{3}(?!\d))")
_UNIT_POWER = re.compile(
    r"(\\(?:text|mathrm|mbox)\{[^{}\d]{1,30}\}|(?<![A-Za-z\\])(?:[cdkm]?m|ft|in|yd|mi|s|units?|inches|feet))"
    r"\$?\^(?:-?[123]|\{-?[123]\})(?!\d)|\^(?:\\circ|\{\\circ\})"
)
_DECORATION = re.compile(
    r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm)|mbox|boxed|fbox)\s*\{([^{}]*)\}"
    r"|(?<!\d)\*\*+|\*\*+(?!\d)|`|</?[a-z]{1,10}>|<<[^<>]*>>(?=[-$]*[\d.])"
    r"|\\(?:left|right|displaystyle|q?quad)\b|\\[,;! ]|\\(?=[-$%])|\{(?=-\})|(?<=\{-)\}"
)
# Digits joined by , / or : stay together, so that 3/4 and 10:04 never pass for 4.
_NUMERAL = re.compile(
    rf"(?:(?<![A-Za-z_\d])|(?<=USD|EUR|GBP|INR))(?:(?<![\w.])\.)?\d+(?:[.,/:]\d+)*{_EXPONENT}"
)
_UP_TO_LAST_DIGIT = re.compile(r".*\d", re.DOTALL)
_NEARBY = 400  # Characters before the last digit. The rest of a long reply is not searched.

# These two are matched against the text before a number, written backwards.
_SIGN = re.compile(
    rf"(?: ?(?:(?P<currency>[{_CURRENCY}])(?:SU|UA|AC|KH|ZN|[ACRS](?=-))?|DSU|RUE|PBG|RNI))?"
    r"(?P<minus>-(?![0-9A-Za-z%)\]-])| -(?= ?(?:[=({$]|si\b))| (?i:evitagen|sunim(?= si\b| s'|\Z))|[负負])?"
    rf"(?P<outer>[{_CURRENCY}])?"
)
_OPERAND = r"[\d)}\]!%]|[a-z](?![A-Za-z'])|ip\\|π"
_JOINED_BEFORE = re.compile(
    r"[ ({]{0,3}(?:[\^√∛±≠≤≥×÷·]|(?:trqs|carf[dt]?|mp|semit|todc|vid|q?e[lgn]|nis|soc|nat|nl|gol)\\"
    rf"|[-+/<>] ?(?:{_OPERAND})|\*\*? ?[\d)]|trqs)|\{{(?:[}}\]]|_)|-[A-Z]{{2}}"
)
_JOINED_AFTER = re.compile(
    r"[)}]? ?(?:\^|[⁰¹²³⁴-⁹¼-¾⅐-⅞π√]|\\(?:pi|sqrt|[dt]?frac|times|cdot|pm|div)(?![a-z]))"
    r"|[abinxyz](?![A-Za-z])|_[{\d]|[-+*/] ?[a-z](?![A-Za-z])(?<!/[a-z])| [-+] [a-z]\s*\Z"
    r"|\}\{|, ?[-+]?(?:\\(?:infty|pi)|∞)"
)
_SCALED = re.compile(r"[eE][-+]?\d|:\d\d| ?[x×] ?10\^")  # As in 7e5, 7:30 and 7 x 10^3.
_WORD = re.compile(r"(?<![\\A-Za-z])(?:[A-Za-z]{3,}|so\b|is\b)|[^\W\dA-Za-z_]{2,}|[\u3040-\u9fff]")
_NO_UNIT = r"pi|hundred|thousand|[mb]illion|trillion|dozen|squared|cubed|or|and|[ap]m|bce?"
_UNITS = re.compile(rf"(?i)[%°]?(?:[ /]{{0,3}}(?!(?:{_NO_UNIT})\b)(?:[^\W\d_]{{2,}}+|[mgsl]\b)){{0,4}}[\W_]*")
_STATED = re.compile(r"(?i)(?:answer|result)\W*(?:is\W*)?\Z|\A[\d\s.,+*/×÷()$-]+= ?\Z")
_IN_A_SERIES = re.compile(r"(?i)\d\W*(?:,|;|\band|\bor|\bto)\W*\Z")
# Words that make a number something other than the answer: a denial, a bound, a range or a multiple.
_QUALIFIED_BEFORE = re.compile(
    r"(?i)(?:(?:\bnot|n't|\bcannot|\bnever)(?: be| equal(?: to)?)?|\b(?:rather|more|less|fewer|greater) than"
    r"|\binstead of|\d\W{0,3}or(?: maybe| perhaps| possibly)?(?: even)?"
    r"|\b(?:between|is) \W?[\d.,]+\W? (?:and|to)|\b(?:(?:square|cube) root|half|the power) of"
    r"|\d (?:over|out of|times|plus|minus|(?:divided|multiplied) by))"
    r" [$\\(]{0,3}\Z"
)
# That pattern is slow, so it is tried only after one of its last words.
_QUALIFIER_ENDS = (
    "not",
    "n't",
    "never",
    "be",
    "equal",
    "to",
    "than",
    "of",
    "or",
    "perhaps",
    "possibly",
    "and",
    *("even", "over", "times", "plus", "minus", "by"),
)
_QUALIFIED_AFTER = re.compile(
    r"k\b|(?i:\$? *(?:hundred|thousand|[mb]illion|trillion|lakh|crore|squared|cubed"
    r"|bn|pi|factorial|tenths|hundredths|and an? (?:half|third|quarter)|or (?:more|less|fewer))s?\b)"
    r"| ?[百千万萬亿億만억](?![米克瓦卡帕焦])"
)
# A reply may give its answer and then mention other numbers: "The answer is 7 apples in 2 weeks."
_ASIDE = r"[^\d\n.]{0,60}(?:\b(?:in|after|for|every|per|on|within|during|the) |[(\[])\$?\d"
_GIVEN = re.compile(
    r"(?i)(?:answer is:?|final answer\**:|(?<=\*\*)answer:(?= ?\$?\d))[\s*]*(?P<stated>[-$\\(]*\d[\d,.]*+)"
    rf"|(?<=\w )\*\*(?P<bold>[-$\\]*\d[\d,.]*+)[^\d*\n]{{0,30}}\*\*(?={_ASIDE}[^\d\n]*\Z)"
)
_TWO_NUMBERS_AFTER_A_CUE = re.compile(r"(?:\*\*|nswer)\D*+\d[\d,.]*+\D++\d")
_UP_TO_AN_ASIDE = re.compile(rf"(?=[%*$)\\]* ){_ASIDE}")
_GOES_ON = re.compile(
    r"(?i)=|\b(?:wait|actually|but|however|no|sorry|oops|correct\w+|mistake|wrong|or|and|to|than|so|thus"
    r"|hence|therefore|answer|total|plus|minus|times|divided|out of)\b"
)
# An answer that is stated in a sentence of its own stands, though a check or a confidence follows it.
_STATED_ALONE = re.compile(
    r"(?i)\banswer[*\"]*+(?: is:?|:)[\s*]*+[-$\\(]*+\d(?:[,.]?\d)*+[*$%\\)]*+(?: [a-z]++){0,2}?\**+"
    r"(?=\.?[*\r ]*+\n|\.\** |, \"| \(|,? (?:because|since)\b)"
)
_CONCLUDES = re.compile(rf"{SECOND_THOUGHT}|\b(?i:but|however|so|thus|hence|therefore|total)\b")
_FRACTION = re.compile(r"\d/\d|\\[dt]?frac|\d\\?%")
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")


class Amount(NamedTuple):
    value: Decimal
    currency: str = ""
    padded: bool = False  # 007 may be a code, where the zeros count.

    def equals(self, other: "Amount") -> bool:
        return self.value == other.value and len({self.currency, other.currency} - {""}) <= 1


class _Found(NamedTuple):
    """A number, with the text on each side of it."""

    amount: Amount
    before: str
    after: str


def amount_of(text: str) -> Amount | None:
    """The number that the whole text is."""
    if (match := _AMOUNT.fullmatch(text) or _AMOUNT.fullmatch(_THOUSANDS.sub(",", plain(text)))) is None:
        return None
    lead, digits = match["lead"], match["digits"].replace(",", "")
    value = Decimal(f"-{digits}" if "-" in lead else digits)
    return Amount(value, lead.strip("-+\\ "), padded=digits[0] == "0" and digits[1:2].isdigit())


def last_number(reply: str) -> Amount | None:
    """The number in the last box, or else the last number. None where that is not a plain number."""
    found = _conclusion(reply)
    if found and (corrected := correction(plain(reply))) is not None:
        again = _conclusion(corrected)
        return found.amount if again and again.amount.equals(found.amount) else None
    return found.amount if found else None


def is_qualified(text: str) -> bool:
    """Whether words deny, bound or multiply the last number, as in "not 7" and "7 million"."""
    if (place := _last_numeral(text)) is None:
        return False
    nearby, start, end = place
    return _is_qualified(nearby[:start].removesuffix("-"), nearby[end:])


def is_only_a_part(answer: str, text: str) -> bool:
    """Whether the answer is a number that the text holds only at the start of a larger expression."""
    if (amount := amount_of(unwrapped(answer))) is None:
        return False
    text = _UNIT_POWER.sub(r"\1", text)
    ends = [one.end() for one in re.finditer(rf"(?<![\d.]){re.escape(str(abs(amount.value)))}(?!\d)", text)]
    return bool(ends) and all(_JOINED_AFTER.match(text, end) or _SCALED.match(text, end) for end in ends)


def is_passed_over(answer: str, text: str) -> bool:
    """Whether the answer is a number that the text holds, but does not conclude with."""
    if (amount := amount_of(unwrapped(answer))) is None:
        return False
    held = map(amount_of, _NUMERAL.findall(_THOUSANDS.sub(",", text)))
    if not any(one and one.value == abs(amount.value) for one in held):
        return False
    if (stated := list(_STATED_ALONE.finditer(text))) and not _CONCLUDES.search(text, stated[-1].end()):
        text = stated[-1][0]
    if (last := last_number(text)) is None:  # It may end with the same value as a fraction.
        return not _FRACTION.search(text.rstrip().rpartition("\n")[2])
    return last.value != amount.value


def plain_answer(answer: str) -> Amount | None:
    """The number that an answer is, with or without its unit, or that a worked solution ends in."""
    answer = final_line(answer) or answer
    if amount := amount_of(answer):
        return amount
    found = _conclusion(answer)
    if found is None or not _UNITS.fullmatch(found.after) or (found.after == "!" and not found.before):
        return None
    before = found.before
    is_worked = len(_WORD.findall(before)) > 1 and not _IN_A_SERIES.search(before)
    return found.amount if is_worked or not before.strip(" $\\([") or _STATED.search(before) else None


def _conclusion(text: str) -> _Found | None:
    text = unwrapped(text if text.isascii() else plain(_WIDE_COMMA.sub(", ", text)))
    if marked := last_marked(text):
        text = unwrapped(marked[1])
    elif "####" in text and (lines := re.findall(r"(?m)^#### ?([-$]*\d[\d,.]*)\s*?$", text)):
        text = lines[-1]
    if text.startswith("- ") and text[2:3].isdigit() and "\n" not in text and not _WORD.search(text):
        text = f"-{text[2:]}"
    found = _given_or_last(text)
    if found is None or _WORD.search(found.before):
        return found
    # With no words before it, as in (1, 3) or `2 or 3`, another number makes it one of several.
    equations = found.before.split("=")
    is_one_of_several = _NUMERAL.search(equations[-1]) or (len(equations) > 2 and ", " in found.before)
    return None if is_one_of_several and "\n" not in found.before else found


def _given_or_last(text: str) -> _Found | None:
    """An answer that is stated or in bold outranks an aside, and is in doubt before any other number."""
    last, tail = _last(text), text[-_NEARBY:]
    if not _TWO_NUMBERS_AFTER_A_CUE.search(tail):
        return last
    tail = _THOUSANDS.sub(",", tail)
    if not (givens := list(_GIVEN.finditer(tail))):
        return last
    end = givens[-1].end(givens[-1].lastgroup or 0)
    if (later := _UP_TO_LAST_DIGIT.match(tail, end)) is None or _GOES_ON.search(later[0]):
        return last
    if aside := _UP_TO_AN_ASIDE.match(tail, end):
        return _last(tail[: aside.end() - 1])
    given = _last(tail[:end])
    return last if last and given and given.amount.equals(last.amount) else None


def _is_qualified(before: str, after: str) -> bool:
    may_be = before.rstrip(" $\\(").lower().endswith(_QUALIFIER_ENDS)
    return bool(_QUALIFIED_AFTER.match(after) or (may_be and _QUALIFIED_BEFORE.search(before[-32:])))


def _last_numeral(text: str) -> tuple[str, int, int] | None:
    """The text around the last number, without its decoration, and where that number starts and ends."""
    if "^" in text:
        text = _UNIT_POWER.sub(r"\1", text)
    if (reach := _UP_TO_LAST_DIGIT.match(text)) is None:
        return None
    text = text[max(reach.end() - _NEARBY, 0) : reach.end() + _NEARBY]
    text = _DECORATION.sub(lambda mark: mark[1] or "", _THOUSANDS.sub(",", text))
    return (text, *numerals[-1].span()) if (numerals := list(_NUMERAL.finditer(text))) else None


def _last(text: str) -> _Found | None:
    if (place := _last_numeral(text)) is None:
        return None
    text, start, end = place
    if (amount := amount_of(text[start:end])) is None:
        return None
    backwards, after = text[:start][::-1], text[end:]
    sign = _SIGN.match(backwards)
    assert sign  # Each of its parts is optional.
    if start == 0 and end >= _NEARBY - 1:
        return None
    if _JOINED_BEFORE.match(backwards, sign.end()) or _JOINED_AFTER.match(after):
        return None
    if not after.isascii() and _VULGAR_FRACTION.search(after):
        return None
    if _is_qualified(text[: start - sign.end()], after):
        return None
    currency = sign["currency"] or sign["outer"] or ""
    if currency == "$" and after.startswith("$"):  # The dollar signs of LaTeX.
        currency = ""
    value = amount.value.copy_negate() if sign["minus"] else amount.value
    return _Found(Amount(value, currency), text[: start - sign.end()], after)
