"""Ways to word a multiple-choice reply. X is the letter, x its lower case, Y another, and @ X's option."""

import re
from string import ascii_uppercase

TEN = ["Rome", "Oslo", "Bern", "Kyiv", "Riga", "Lima", "Doha", "Baku", "Suva", "Apia"]

PICKS = [
    *("X", "x.", "(X)", "**X**", "[X]", "（X）", "X. @", "X) @, of course", "X: @", "X - @", "@", "@."),
    *("X\nIt is in the north.", "X, because it melts.", "X because it melts.", "X is correct.", "Option X"),
    *(
        "Answer: X",
        "Answer: x",
        "ANSWER: (x)",
        "**Answer:** (X)",
        "Answer:\nX",
        "## Answer\n\nX",
        "Answer - X",
    ),
    *("The answer is X because it melts.", "The answer is X since it melts.", "The answer is X @."),
    *("The answer is X as it melts.", "The answer is X which melts.", "The answer is x because it melts."),
    *("The answer is X obviously.", "The answer is therefore X.", "The answer would be option X."),
    *("The answer to this question is X.", "The correct option is X.", "The best choice is (X) @."),
    *("Option X is correct.", "X is the right answer.", "So (X) is the best option.", "Final answer: X"),
    *("I would pick X", "I'd go with X.", "I choose option X.", "I think it's X.", "My answer is X"),
    *(r"The answer is \(\boxed{X}\).", r"The answer is $\boxed{\text{X}}$", r"Thus \boxed{\textbf{(X)}\ @}"),
    *(r"So \boxed{X}. It melts.", "<answer>X</answer>", "It melts. <answer> x </answer>", '{"answer": "X"}'),
    *("It melts.\n\n**X**", "It melts.\n\n**X. @**", "Y. No.\nX. Yes.\n\n**X**", "It melts. Therefore, X."),
    *("The answer is Y. No, wait: the answer is X.", "The answer is X, I think.", "The answer is @."),
    *("The answer is X.\nY. That is elsewhere.", "The answer is X, not Y.", "Y is wrong. X is correct."),
    *("The answer is X. Option Y is incorrect.", "The answer is X, and Y is wrong.", "Answer: X\nI hope so."),
    *("Antwort: X", "Die richtige Antwort ist X, weil es schmilzt.", "答案：X", "答案是X。", "答えはXです。"),
    *("La respuesta correcta es la X.", "Réponse : X", "Ответ: X", "정답: X", "故选X", "正确答案为（X）"),
    *("Correct: X", "Ans: X", "Answer -> X", "Sure! X", "Probably X.", "I think X.", "X. @ is the city."),
    *("X) @\n\nExplanation:\nY) That is cold", "The answer is @ (X).", "The answer is @ because it melts."),
    *(
        "It melts.\n\n**X**\n\nHope that helps!",
        "Option X best describes it.",
        "Y is wrong and X is correct.",
    ),
    *("So, X is correct.", "X would be my choice", "选X"),
    *("It melts, which corresponds to option X.", "The answer is X.\n\nA wrong answer is Y."),
    *("If so, the answer is X.", "If I had to guess, the answer would be X.", "不选择Y，选X", "应该选择X"),
    *("There is no doubt that the answer is X.", r"\boxed{Y}, no wait, \boxed{X}", r"\boxed{X}, \boxed{X}"),
    *("The answer is X. Actually, I like it.", "The answer is X. I don't think the answer is Y."),
    *("The answer is X.\n\nWhy not the other answers:\nY is cold.", "Answer: X. One tempting answer is Y."),
    *("Answer: X\nAlternative answer: Y", "The best answer is X. The next best answer is Y."),
    *("The worst answer is Y. X is correct.", "At first I thought the answer is Y, but X is correct."),
    *("The only remaining answer is X.", "Answer: X\nThe remaining answers: Y is cold."),
    *("After some thought the answer is X.", "One may conclude that the answer is X."),
    *("The answer is X. @ is not cold.", "The answer is X. While Y is also correct in part, X is best."),
]
NO_PICKS = [
    *("X or Y", "X, Y", "X/Y", "The answer is X or Y.", "The answer is (X) or (Y).", "Answer: X and Y"),
    *("The answer is X @ or Y.", "The answer is X, or maybe Y.", r"\boxed{X, Y}", "X. @\nY. That"),
    *("The answer is not X.", "X is not correct.", "Option X is incorrect.", "X is wrong.", "Is X correct?"),
    *("X city in the north.", "The answer is X cells.", "Answer: X think so", "I would not pick X."),
    *("X is correct. Y is correct.", "Either X or Y is correct.", "Answer: x.e. none", "Vitamin X"),
    *("X. @ is wrong.", "X\nY", "X. @. Y. That.", "It is not X."),
    *("The answer is X. Or rather, Y is correct.", "Answer:\nX. @\nY. That"),
    *("I don't think the answer is X.", "I can't say whether the answer is X.", "不选X", "不应该选择X"),
    *("If the answer is X, it melts.", "The answer is X? Not sure.", "Reply like 'Answer: X'."),
    *(r"\boxed{Y} or \boxed{X}", r"\boxed{Y} \boxed{X}", "The answer is Y or @", "Y. Oops, I meant X."),
    *("The answer is X. Wait, that's wrong.", "The answer is Y... no wait, X.", "Answer: Y\n\nCorrection: X"),
    *("The answer is Y. If it were cold, the answer would be X.", "It might be Y, but X is correct too."),
    *(
        "Answer: X is wrong",
        "X) @ - incorrect",
        "X. @ ❌",
        "X: I don't know.",
        "Answer: X; Y",
        "Answer: X | Y",
    ),
    *(
        "The answer is X, or it could be Y.",
        "The answer is X as well as Y",
        "Answer: X, but Y is also correct.",
    ),
    *(
        "Some might say the answer is X.",
        "The least likely answer is X.",
        "Answer: X\n\nHowever, Y is better.",
    ),
]


def worded(form, place):
    letter, other = ascii_uppercase[place], ascii_uppercase[(place + 3) % len(TEN)]
    values = {"X": letter, "x": letter.lower(), "Y": other, "@": TEN[place]}
    return re.sub(r"(?<![A-Za-z])[XxY](?![A-Za-z])|@", lambda mark: values[mark[0]], form)
