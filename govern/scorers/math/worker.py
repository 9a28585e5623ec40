"""Runs Math-Verify in a process of its own. Each line in is a question, and each line out its answer.

SymPy can take for ever on a short reply, and Math-Verify's own time limit works only in the main thread
on Unix. Here a watchdog ends the process, whatever it is doing. This file imports nothing of govern.
"""

import faulthandler
import json
import re
import sys
from contextlib import suppress
from typing import Any

_BASE = re.compile(r"\d_\{?(\d+)\}?$")
_FORMULA = re.compile(r"\$\\boxed\{([^$]*)\}\$")
_UNIT = re.compile(r"(?:\\(?:text\w*|mathrm|mbox)\s*\{[^{}]*\}|[A-Za-z]+)(?:\^\{?-?\d\}?)?")
_SPACING = re.compile(r"[\s{}]|\\(?:left|right|displaystyle|[,;! ])|(?<=\\)[dt](?=frac|binom)")
_PRIME = re.compile(r"(?<=[A-Za-z'])'(?![a-z]{2})")  # Not the mark in o'clock.
_NAMES_IN_ORDER = re.compile(r"\((\\?\w+(?:,\\?\w+)+)\)")
_SHORT_WORDS = {"yes", "no", "odd"}  # In these, unlike Mg and mg, case does not count.
_SIDE_BY_SIDE = re.compile(r"(?<![\d^_.])\d+ +\d+(?![\d/])")
_OPERATION = re.compile(
    r"(?<=[\w)])(?:[-+*!]|\^(?!\\circ))|\\(?:times|cdot|div|binom|sqrt|gcd|lcm|log|ln|sum|int|lim|sin|cos|tan)"
)


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # So that no library's message is taken for an answer.
    verdict(["$1$"], "$1$")  # Loads the parser before any clock starts.
    print(json.dumps("ready"), file=answers, flush=True)
    for line in sys.stdin:
        seconds, golds, reply, question = json.loads(line)
        faulthandler.dump_traceback_later(seconds, exit=True)
        found = verdict(golds, reply, question)
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(found), file=answers, flush=True)


def verdict(golds: list[str], reply: str, question: str = "") -> str:
    """One of right, wrong and unread."""
    from math_verify import verify

    given, question, is_in_doubt = _parsed(reply), _squeezed(question), False
    for gold in golds:
        expected = _parsed(gold)
        wanted, found = _as_point(expected, given, question), _as_point(given, expected, question)
        if verify(wanted, found, timeout_seconds=None) and not _differ(wanted, found):
            if not (_differ_in_primes(gold, reply) or _is_in_doubt(wanted, found, question)):
                return "right"
            is_in_doubt = True
    return "unread" if is_in_doubt or all(isinstance(one, str) for one in given) else "wrong"


def _parsed(text: str) -> list[Any]:
    """The expression, if one was found, and then its text. A formula is read whole, or kept as text alone."""
    from math_verify import parse

    formula = _FORMULA.fullmatch(text)
    # By default, a formula that cannot be parsed gives any number in it: "< 7" would be 7.
    parsed: list[Any] = parse(
        text, extraction_mode="first_match" if formula else "any_match", parsing_timeout=None
    )
    # All that follows a first unit is dropped as a part of that unit: "7 ft 3 in" would be 7.
    if formula and parsed and _count_digits(str(parsed[-1])) < _count_digits(formula[1]):
        return ["".join(formula[1].split())]
    return parsed


def _as_point(parsed: list[Any], other: list[Any], question: str) -> list[Any]:
    """Beside a point, y=1, x=2 is (2, 1). Math-Verify would pass over the names."""
    from sympy import Eq, FiniteSet, Interval, Tuple

    if not (parsed and other and isinstance(parsed[0], FiniteSet) and isinstance(other[0], Interval | Tuple)):
        return parsed
    parts = getattr(parsed[0], "_unsorted_args", parsed[0].args)  # In the order in which they are written.
    if not all(isinstance(part, Eq) and part.lhs.is_Symbol for part in parts):
        return parsed
    values = {part.lhs.name: part.rhs for part in parts}  # The roots x=1, x=2 are no point.
    asked = (names.replace("\\", "").lower().split(",") for names in _NAMES_IN_ORDER.findall(question))
    usual = sorted(values) if values.keys() <= set("xyz") or values.keys() <= set("abcd") else list(values)
    order = next((names for names in reversed(list(asked)) if sorted(names) == sorted(values)), usual)
    return [Tuple(*map(values.get, order)), *parsed[1:]]


def _count_digits(latex: str) -> int:
    return sum(map(str.isdigit, _UNIT.sub("", latex)))


def _differ(wanted: list[Any], given: list[Any]) -> bool:
    """Math-Verify rounds to six decimal places and drops a number's base. Some unequal answers pass that."""
    bases = [_BASE.search(str(parsed[-1])) for parsed in (wanted, given)]
    if bases[0] and bases[1] and bases[0][1] != bases[1][1]:
        return True
    if "%" in f"{wanted[-1]}{given[-1]}" or "percent" in f"{wanted[-1]}{given[-1]}":
        return False
    golds, answers = _numbers(wanted[0]), _numbers(given[0])
    # Two equations can be equal with other numbers in them, as y = 2x and y - 2x = 0 are.
    if len(golds) != len(answers) or all(hasattr(parsed[0], "lhs") for parsed in (wanted, given)):
        return False
    return any(all(_is_apart(gold, answer) for answer in answers) for gold in golds)


def _is_in_doubt(wanted: list[Any], given: list[Any], question: str) -> bool:
    """Whether Math-Verify finds the two equal for a reason that may not hold."""
    from sympy import Eq, Expr

    gold, answer, texts = wanted[0], given[0], [_squeezed(str(one[-1])) for one in (wanted, given)]
    if texts[0] == texts[1] or isinstance(gold, str) or isinstance(answer, str):
        return False
    words = {text.removeprefix("\\text").lower() for text in texts}
    if len(words) == 1 and words <= _SHORT_WORDS:
        return False
    if len(words) > 1 and "".join(words).isalpha():
        # It multiplies the letters of a short word, so that BCA is ABC. Two small letters are a product.
        return not all(len(text) == 2 and text.islower() for text in texts)
    if _differ_in_case(wanted, given) or _SIDE_BY_SIDE.search(str(given[-1])):
        return True  # It takes R for r, and the two numbers 3 4 for their sum.
    if isinstance(gold, Eq) and isinstance(answer, Eq):
        return _are_only_both_unsolvable(gold, answer)
    if isinstance(gold, Eq):
        return bool(gold.lhs.is_Add) and not _is_asked_for(texts[0], question)
    if isinstance(answer, Eq):
        return _is_unsolved(answer.lhs) and not _is_asked_for(texts[1], question)
    # The question's own expression has the answer's value, as in "I cannot compute 17 + 25".
    is_expression = isinstance(answer, Expr) and _OPERATION.search(texts[1]) is not None
    return is_expression and (answer != gold or answer.is_Number) and _is_asked_for(texts[1], question)


def _differ_in_primes(gold: str, reply: str) -> bool:
    """Math-Verify drops them, and takes f'(x) for f(x)."""
    formulas = [found[1] for one in (gold, reply) if (found := _FORMULA.fullmatch(one))]
    if not all("=" in one for one in formulas):  # In f'(x) = 2x, the left side only names the answer.
        formulas = [one.rpartition("=")[2] for one in formulas]
    return len({len(_PRIME.findall(one)) for one in formulas}) > 1


def _squeezed(latex: str) -> str:
    return _SPACING.sub("", latex).removesuffix(".")


def _differ_in_case(wanted: list[Any], given: list[Any]) -> bool:
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig, latex2sympy
    from math_verify import verify

    texts = [str(one[-1]) for one in (wanted, given)]
    if all(_squeezed(text).endswith(("+c", "+C")) for text in texts):  # The constant of an integral.
        texts = [text.rpartition("+")[0] for text in texts]
    if all(text == text.lower() for text in texts):
        return False
    if texts[0].lower() == texts[1].lower() and texts[0].startswith("\\") and texts[0][1:].isalpha():
        return True  # A Greek letter alone, whose name would be compared as a word.
    with_case = ConversionConfig(lowercase_symbols=False)
    with suppress(Exception):  # The parser raises that very class.
        gold, answer = (latex2sympy(one, is_real=True, conversion_config=with_case) for one in texts)
        return bool(gold.free_symbols | answer.free_symbols) and not verify(
            gold, answer, timeout_seconds=None
        )
    return False


def _is_unsolved(left: Any) -> bool:
    """Whether the left side of an equation is more than a name for its right side, as 2x + 3 is."""
    from sympy import Add, Number

    if not (left.free_symbols and (left.is_Add or left.is_Mul or left.is_Pow)):
        return False
    return bool(left.atoms(Number) - {-1}) or any(term.is_number for term in Add.make_args(left))


def _is_asked_for(equation: str, question: str) -> bool:
    """Whether the question has the left side outside any equation, as in "Find 2a + b" or "2a + b = ?"."""
    left = re.escape(equation.partition("=")[0])
    return re.search(rf"(?<![-+=\d]){left}(?![-+^\d]|=(?![$?_]|\\\)|\\underline|\Z))", question) is not None


def _are_only_both_unsolvable(gold: Any, answer: Any) -> bool:
    """Math-Verify compares equations by their real solutions, so all that have none are equal."""
    from sympy import simplify, solve

    with suppress(TypeError, NotImplementedError):
        ratio = simplify((gold.lhs - gold.rhs) / (answer.lhs - answer.rhs))
        return bool(ratio.free_symbols) and not solve(gold, gold.free_symbols)
    return False


def _numbers(value: Any) -> list[Any]:
    """The real numbers in a value: itself, the right side of x = 1, or the parts of a list or matrix."""
    from sympy import Eq, FiniteSet, Interval, MatrixBase, Tuple

    if isinstance(value, Eq):
        return _numbers(value.rhs)
    if isinstance(value, Interval):
        return [*_numbers(value.start), *_numbers(value.end)]
    if isinstance(value, FiniteSet | Tuple | MatrixBase):
        return [number for part in value for number in _numbers(part)]
    return [value] if getattr(value, "is_number", False) and getattr(value, "is_real", False) else []


def _is_apart(gold: Any, answer: Any) -> bool:
    # A fraction or a root may be given rounded. A decimal may not.
    is_written_out = all(one.is_Float or one.is_Integer for one in (gold, answer))
    gap, size = abs((gold - answer).evalf()), abs(gold.evalf())
    return bool(gap.is_Number and gap > size * (1e-13 if is_written_out else 1e-4))


if __name__ == "__main__":
    main()
