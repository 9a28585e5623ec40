"""How questions and answers are written as one plain text. It is lm-eval's layout."""

EXAMPLE_GAP = "\n\n"


def gap_before(answer: str, question: str) -> str:
    """One space, unless either side already has white space there."""
    return "" if question[-1:].isspace() or answer[:1].isspace() else " "


def answered(question: str, answer: str) -> str:
    return f"{question}{gap_before(answer, question)}{answer}"
