import pytest

from govern.scorers.reasoning import strip_reasoning


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("<think>Well, let me see.</think>Cats sleep a lot.", "Cats sleep a lot."),
        ("\n<think>\na\n</think>\n\nYes <think>b</think>and no.", "Yes and no."),
        ("The template opened the block.</think>\nYes.", "Yes."),
        ("<think>Cut off before the answer, which is 5", ""),
        ("<think>Only thought.</think>", ""),
        ("Yes.\n<think>But then", "Yes."),
        ("\ufeff\u200b<think>Cut off before the answer", ""),
        ("<think>a</think>The recipe. </think>Sorry, no.", "The recipe. Sorry, no."),
        ("Models write a <think> tag.", "Models write a <think> tag."),
        (" No reasoning.\n", " No reasoning.\n"),
    ],
)
def test_only_the_answer_is_left(response, answer):
    assert strip_reasoning(response) == answer
