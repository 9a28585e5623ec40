import pytest

from govern.core.format.records import Change
from govern.site.withheld import difference_words


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("plan.arms.new.system", "hidden"),
        ("plan.arms.fields.system", "hidden"),
        ("plan.arms.new", {"trivial": "constant", "text": "hidden"}),
        ("plan.arms.new.options", {"headers": ["hidden"]}),
        ("endpoints.quiz.scorer.prompt", "hidden"),
        ("endpoints.quiz.templates", {"fields": {"text": "hidden"}}),
        ("endpoints.quiz.exclude", [{"where": {"question": ["a hidden question"]}}]),
        ("endpoints.quiz.scorer.unsafe.question", "hidden问题"),
    ],
)
def test_a_changed_prompt_is_shown_as_a_digest(path, value):
    words = difference_words(Change(path=path.split("."), before=value))
    assert ("hidden" in words, "SHA-256" in words) == (False, True)


@pytest.mark.parametrize(
    "path", ["plan.title", "endpoints.quiz.fields.prompt", "endpoints.quiz.where.subset"]
)
def test_titles_columns_and_labels_are_shown(path):
    assert '"plain_*"' in difference_words(Change(path=path.split("."), after="plain_*"))


def test_a_huge_difference_is_cut_short():
    assert len(difference_words(Change(path=["lock", "model"], after=["file"] * 10_000))) < 700
