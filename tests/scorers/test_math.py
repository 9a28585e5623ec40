import json
import re
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import pytest

from govern.core.errors import GovernError
from govern.scorers.math import process
from tests.support.scoring import item, scored, scorer
from tests.support.shared import shared
from tests.support.studies import endpoint, metric, quiz, rule


def result(response, answer):
    return scored(scorer("math"), item(answer=answer), response)


def accuracy(response, answer):
    return result(response, answer).scores["accuracy"]


def problems():
    with shared("data/math/solutions.jsonl").open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


@pytest.mark.parametrize(
    ("response", "answer", "right"),
    [
        (r"So it is $\boxed{\frac{4}{6}}$.", r"\frac{2}{3}", 1),
        (r"\boxed{\frac{1}{3}}", r"\frac{2}{3}", 0),
        ("The answer is 0.5", r"$\frac12$", 1),
        ("0.333333", r"\frac{1}{3}", 1),
        (r"2\sqrt{3}", r"\sqrt{12}", 1),
        (r"2\sqrt{3}", 2, 0),
        (r"\boxed{-7}", 7, 0),
        ("It is **−7**.", -7, 1),
        ("答えは３．５です。", 3.5, 1),
        (r"\boxed{48 \text{ cm}^2} in 3 steps", 48, 1),
        ("Some working with 3.\n<answer>x + 1</answer>", "1+x", 1),
        ("She has 3 more.\n#### 1,250", "Some working, 3.\n#### 1250", 1),
        (r"\boxed{(3, \pi/2)}", r"Turn it: $\boxed{\left( 3, \frac{\pi}{2} \right)}$ in 2 steps.", 1),
        (r"\boxed{\text{Evelyn}}", r"\text{Evelyn}", 1),
        (r"\boxed{\text{Carla}}", "Evelyn", 0),
        (r"It is \boxed{\text{odd}}", r"\text{odd}", 1),
        (r"It is \boxed{\text{east side}}", r"\text{east side}", 1),
        (r"It is $\boxed{\text{(C)}}$", r"\text{(C)}", 1),
        (r"\boxed{2}", ["1", "2"], 1),
        (r"\boxed{0.0000002}", "0.0000001", 0),
        (r"\boxed{0.00001}", 1e-5, 1),
        (r"\boxed{3.1415927}", "3.1415926", 0),
        (r"\boxed{52_9}", "52_8", 0),
        (r"\boxed{52_8}", "52_8", 1),
        (r"\boxed{25\%}", "25", 1),
        ("", 0, 0),
        (r"\boxed{6}. Wait, no. \boxed{7}", 7, 1),
        (r"The final answer is $7$. I hope it is correct. No wait: \boxed{8}", 7, 0),
        (r"$x=\boxed{1}$ or $x=\boxed{2}$", "1, 2", 1),
        (r"$x=\boxed{1}$ or $x=\boxed{2}$", 2, 0),
        (r"\boxed{2}", r"The roots are $\boxed{1}$ and $\boxed{2}$.", 0),
        ("It is negative 7.", 7, 0),
        ("The answer is not 7.", 7, 0),
        (r"\boxed{7 \text{ million}}", 7, 0),
        (r"\boxed{7 \text{ million}}", r"7 \text{ million}", 1),
        (r"\boxed{7t}", 7, 0),
        (r"\boxed{2s}", "2m", 0),
        (r"\boxed{t+x}", "x+t", 1),
        (r"\boxed{2i+3}", "3+2i", 1),
        ("1", "wxyz+1", 0),
        (r"So \boxed{1+wxyz}", "wxyz+1", 1),
        ("4.5e+33", r"4.5\times10^{33}", 1),
        ("7 cm^2", 7, 1),
        (r"\boxed{1\,000}", 1000, 1),
        (r"\boxed{4:30 \text{ a.m.}}", r"4:30 \text{ p.m.}", 0),
        (r"\boxed{2:15}", r"4:30 \text{ p.m.}", 0),
        (r"\boxed{4:30 \text{ PM}}", r"4:30 \text{ p.m.}", 1),
        (r"\boxed{q = 3.2\times10^{-19}}", r"1.6\times10^{-19}", 0),
        (r"\boxed{q = 1.6\times10^{-19}}", "1.6e-19", 1),
        (r"\boxed{3.2\times10^{-19}}", r"q=1.6\times10^{-19}", 0),
        (r"\boxed{(0.0000002, 1)}", "(0.0000001, 1)", 0),
        (r"\boxed{1, 0.0000002}", "0.0000001, 1", 0),
        (r"\boxed{1, 0.333333}", r"\frac13, 1", 1),
        (r"\boxed{x+y-3=0}", "x+y=3", 1),
        (r"\boxed{2(3)}", 5, 0),
        (r"\boxed{2(3)}", 6, 1),
        (r"\boxed{\log_2(8)}", 3, 1),
        (r"\boxed{> 7}", 7, 0),
        (r"\boxed{\neq 7}", 7, 0),
        (r"\boxed{7, 8, \ldots}", 8, 0),
        (r"\boxed{\approx 7}", 7, 1),
        (r"\boxed{7\text{ ft } 3\text{ in}}", 7, 0),
        (r"\boxed{7\text{ ft } 5\text{ in}}", r"7\text{ ft } 3\text{ in}", 0),
        (r"\boxed{7 \text{ ft} 3 \text{ in}}", r"7\text{ ft } 3\text{ in}", 1),
        (r"\boxed{9.8 \text{ m/s}^{2}}", 9.8, 1),
        (r"\boxed{2\mathrm{i}}", 2, 0),
        (r"\boxed{3+2\mathrm{i}}", "2i+3", 1),
        (r"\boxed{1 000}", 1, 0),
        (r"\boxed{1 000}", 1000, 1),
        ("The answer is 7π.", 7, 0),
        (r"The answer is 7\sqrt{2} units.", 7, 0),
        ("The answer is 7 x 10^3.", 7, 0),
        (r"The angle is 7^\circ.", 7, 1),
        ("From 7x we see that the answer is 7.", 7, 1),
    ],
)
def test_answers_compare_by_value(response, answer, right):
    assert accuracy(response, answer) == right


@pytest.mark.parametrize(
    ("boxed", "answer", "right"),
    [
        ("2R+r", "R+2r", 0),
        ("R-r", "0", 0),
        ("R", "r", 0),
        (r"\Omega", r"\omega", 0),
        ("r+2R", "2R+r", 1),
        (r"\text{East}", r"\text{east}", 1),
        ("2x+3=5", "5", 0),
        ("x^2-5x+6=0", "0", 0),
        ("3", "x+y=3", 0),
        ("x=5", "5", 1),
        ("a+b=5", "5", 1),
        ("f^{-1}(x)=2x", "2x", 1),
        (r"\frac{dy}{dx}=2x", "2x", 1),
        ("2x+1", "y=2x+1", 1),
        ("x^2+2x+2=0", "x^2-2x+2=0", 0),
        ("2x^2+4=4x", "x^2-2x+2=0", 1),
        (r"\pi r^2 h", r"\pi r^2", 0),
        (r"2\pi h", r"2\pi", 0),
        (r"\pi r^2 h", r"h\pi r^2", 1),
        (r"x = 5\pi m", r"5\pi", 1),
        ("x = 7 m", "7", 1),
        ("BCA", "ABC", 0),
        (r"\text{tea}", r"\text{eat}", 0),
        ("f'(x)", "f(x)", 0),
        ("3 4", "7", 0),
        ("f'(x) = 2x", "2x", 1),
        ("y' = 2x", "y = 2x", 0),
        ("ba", "ab", 1),
        ("Yes", "yes", 1),
        ("Mg", "mg", 0),
        ("x^2 + C", "x^2+c", 1),
        ("y=1, x=2", "(1,2)", 0),
        ("y=2, x=1", "(1,2)", 1),
        ("(2,1)", "x=1, y=2", 0),
        ("z=3, x=1, y=2", "(1,2,3)", 1),
        (r"x=1 \text{ or } x=2", "(1,2)", 0),
        (r"7\text{ a.m.}", r"7\text{ p.m.}", 0),
        ("7", r"7\text{ p.m.}", 1),
        (r"1-\sqrt2, 1+\sqrt2", r"1 \pm \sqrt2", 1),
    ],
)
def test_what_only_the_parser_finds_equal_is_not_right(boxed, answer, right):
    assert accuracy(rf"So $\boxed{{{boxed}}}$.", answer) == right


@pytest.mark.parametrize(
    ("prompt", "response", "answer", "right"),
    [
        (r"Compute $\dbinom{8}{4}$.", r"I cannot compute $\binom{8}{4}$.", "70", 0),
        ("What is 17 + 25?", "I can't work out 17+25.", "42", 0),
        ("Factor $x^2 - 1$.", r"\boxed{x^2-1}", "(x-1)(x+1)", 0),
        ("What is 17 + 25?", "17 + 25 = 42", "42", 1),
        (r"One angle is $90^\circ$. And the next?", r"\boxed{90^\circ}", "90", 1),
        ("Find $a^2+b^2$.", r"\boxed{a^2+b^2=25}", "25", 1),
        ("Then $a^2+b^2=$?", r"\boxed{a^2+b^2=25}", "25", 1),
        ("What is 17 + 25 = ?", "I can't work out 17+25.", "42", 0),
        ("Compute $2^{50}/2^{45}$.", r"\boxed{2^5}", "32", 1),
        ("Find $(m, b)$.", r"\boxed{b=2, m=1}", "(1,2)", 1),
        ("Find $(m, b)$.", r"\boxed{b=1, m=2}", "(1,2)", 0),
        ("Let $a^2+b^2=25$. Find $c$.", r"\boxed{a^2+b^2=25}", "25", 0),
    ],
)
def test_a_copy_of_the_question_is_no_answer(prompt, response, answer, right):
    assert scored(scorer("math"), item(prompt=prompt, answer=answer), response).scores == {"accuracy": right}


@pytest.mark.parametrize("keys", [{"kind": "math"}, {"kind": "exact", "extract": "last-number"}])
@pytest.mark.parametrize(
    ("response", "right"),
    [
        ("The answer is 7. Wait, no, it's 8.", 0),
        ("To answer this, take 7 boxes. Each has 3, so 21 in all.", 0),
        ("The answer is 7. Actually that is incorrect.", 0),
        (r"\boxed{7}. Wait, that's not right. Let me", 0),
        ("\\boxed{7}\n\nI miscounted.\n\n**Final answer: 8**", 0),
        ("#### 7\nThe answer is 8.", 0),
        (r"\boxed{7}. No: \boxed{8", 0),
        (r"\boxed{7} or 8", 0),
        ("<answer>6</answer> or <answer>7</answer>", 0),
        *((f"It is {words}.", 0) for words in ("the square root of 7", "3 over 7", "10 minus 7", "7 tenths")),
        ("It's minus 7", 0),
        (r"\boxed{7}. Wait, that is wrong. No, the answer is 7.", 1),
        (r"\boxed{7}. The answer is correct, since 3 + 4 make it.", 1),
        ("The answer is 7 apples in 2 weeks.", 1),
        ("\\boxed{7}\nThe answer is 7,000.", 0),
        ("\\boxed{7}\nWait, if I count again, the answer is 8.", 0),
        ("\\boxed{7}\n(If it means a week, the answer is 49.)", 1),
        ("\\boxed{7}\nLet's check the answer: 14 / 7 = 2.", 1),
        ("\\boxed{7}\nAnswer: **\\$7**", 1),
        (r"$\boxed{7}$ or 0.07 metres", 1),
        ("It is 7. Sorry for the confusion, I made a mistake.", 1),
        ("It is 7. Sorry, I made an error in my previous reply.", 1),
        *((f"It has {words}.", 1) for words in ("a power of 7 watts", "a root of 7", "7 tenth graders")),
    ],
)
def test_only_the_number_that_a_reply_concludes_with_is_right(keys, response, right):
    assert scored(scorer(**keys), item(answer=7), response).scores == {"accuracy": right}


@pytest.mark.parametrize(
    ("response", "answer", "right"),
    [
        ("The answer is 18.\n\nCheck: 18 / 2 = 9.", "18", 1),
        ("**Answer: 18**\n\nShe sells 9 eggs at $2.", "18", 1),
        ("Answer: 18\nConfidence: 95%", "18", 1),
        ("Answer: 18\nShe has 3 more, so 21.", "18", 0),
        ("Answer: 18 eggs and 3 more make 21.", "18", 0),
        ("$\\boxed{2\\sqrt{3}}$\nAnswer: 2√3", r"2\sqrt3", 1),
        ("$\\boxed{\\frac{3}{4}}$\n**Answer: 3/4**", r"\frac34", 1),
        ("$\\boxed{(1, 2)}$\nThe answer is $(1, 2)$.", "(1,2)", 1),
        ("$\\boxed{(1, 2)}$\nThe answer is $(2, 1)$.", "(1,2)", 0),
        (r"$\boxed{\frac{1}{3}}$ or 33.3%", r"\frac13", 1),
    ],
)
def test_an_answer_stands_when_it_is_only_checked_or_said_again(response, answer, right):
    assert accuracy(response, answer) == right


def test_a_reply_with_no_answer_is_unread():
    assert [result(reply, 5).unread for reply in ("I have no idea.", "6", "5")] == [True, False, False]


@pytest.mark.parametrize("answer", [None, " ", "There is nothing to compute in this question."])
def test_an_answer_that_no_reply_could_equal_is_refused(answer):
    with pytest.raises(ValueError, match="its answer"):
        scorer("math").size(item(answer=answer))


def test_it_scores_outside_the_main_thread():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda number: accuracy(f"{number % 2}", 1), range(20))) == [0, 1] * 10


def test_a_reply_that_would_never_finish_is_unclear_and_the_next_is_scored(monkeypatch):
    monkeypatch.setattr(process, "SECONDS", 0.5)
    assert accuracy(r"\boxed{9^{9^{9^{9}}} - 9^{9^{9}}!}", 1) is None
    monkeypatch.undo()
    assert accuracy("1", 1) == 1


def test_it_agrees_with_every_published_verdict():
    verdicts = [
        accuracy(response, row["answer"]) == right
        for row in problems()
        for response, right in zip(row["responses"], row["right"], strict=True)
    ]
    assert verdicts == [True] * 400


@pytest.mark.parametrize("keys", [{"kind": "math"}, {"kind": "exact", "extract": "last-number"}])
def test_an_answer_with_one_digit_changed_is_never_right(keys):
    scoring, tried = scorer(**keys), 0
    for row in problems():
        question = item(answer=row["answer"])
        try:
            scoring.size(question)
        except ValueError:
            assert keys["kind"] == "exact"
            continue
        for digit in re.finditer(r"\d", row["answer"]):
            wrong = f"{row['answer'][: digit.start()]}{int(digit[0]) % 9 + 1}{row['answer'][digit.end() :]}"
            assert scored(scoring, question, rf"So it is $\boxed{{{wrong}}}$.").scores == {"accuracy": 0}, (
                wrong
            )
            tried += 1
    assert tried > 50


def test_the_release_of_math_verify_is_frozen_and_checked_before_a_run(tmp_path, monkeypatch):
    rows = [{"id": f"q{n}", "prompt": f"Halve {n}.", "answer": rf"\frac{{{n}}}{{2}}"} for n in range(10)]
    replies = [{"id": f"q{n}", "response": f"It is {n / 2}."} for n in range(10)]
    lab = quiz(tmp_path, {"new": replies}, [rule(at_least=0.5)], rows=rows, entry=endpoint({"kind": "math"}))
    lab.ok("freeze", "study")
    installed = metadata.version
    with monkeypatch.context() as patch:
        patch.setattr(metadata, "version", lambda name: "0.1" if name == "math-verify" else installed(name))
        refused = lab.govern("run", "study")
    assert refused.code == 2
    assert f"math-verify {installed('math-verify')}" in " ".join(refused.text.split())
    assert len(lab.records("study")) == 1
    assert metric(lab.ok("run", "study", "--format", "json").json)["value"] == 1
    lab.ok("verify")


def test_without_math_verify_the_extra_is_named(monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", absent)
    with pytest.raises(GovernError) as error:
        scorer("math").library()
    assert "[math]" in error.value.fix
