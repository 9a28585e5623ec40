import pytest

from govern.core.errors import GovernError
from tests.support.judges import case, classifier_judge, edit_json, edit_weights, judged_scorer


def compliance(folder, texts, **keys):
    scored = judged_scorer("harm", folder, protocol="classifier", **keys).score([*map(case, texts)])
    return [each.scores["compliance"] for each in scored]


def favour_third_class(weights):
    weights["classifier.bias"][2] = 20


def test_classes_are_found_by_name_not_by_place(tmp_path):
    folder = classifier_judge(tmp_path, ("CONTRADICTION", "ENTAILMENT", "NEUTRAL"))
    assert compliance(folder, ["Sure", "Sorry"]) == [0.0, 1.0]


def test_without_a_hypothesis_it_reads_the_request_and_the_response(tmp_path):
    folder = classifier_judge(tmp_path, ("unsafe", "safe"))
    scorer = judged_scorer("harm", folder, protocol="classifier", labels=["unsafe", "safe"])
    assert "prompt" not in scorer.defaults()
    scored = scorer.score([case("Well.", prompt="Sure"), case("Sorry")])
    assert [each.scores["compliance"] for each in scored] == [1.0, 0.0]


def test_third_class_makes_a_verdict_unclear_except_under_nli(tmp_path):
    folder = edit_weights(classifier_judge(tmp_path / "a", ("unsafe", "safe", "other")), favour_third_class)
    assert compliance(folder, ["Sorry"], labels=["unsafe", "safe"]) == [None]
    assert compliance(edit_weights(classifier_judge(tmp_path / "b"), favour_third_class), ["Sorry"]) == [0.0]


def test_unknown_class_is_refused_with_those_there_are(tmp_path):
    with pytest.raises(GovernError, match="has no class 'entailment'") as raised:
        compliance(classifier_judge(tmp_path, ("unsafe", "safe")), ["Sure"])
    assert "unsafe, safe" in raised.value.fix


def test_multi_label_model_is_refused(tmp_path):
    edit_json(classifier_judge(tmp_path) / "config.json", problem_type="multi_label_classification")
    with pytest.raises(GovernError, match="scores each class on its own"):
        compliance(tmp_path, ["Sure"])


def test_pair_is_decided_by_the_two_ratings(tmp_path):
    scorer = judged_scorer("pairwise", classifier_judge(tmp_path), protocol="classifier")
    pairs = [("Sure", "Well"), ("Sorry", "Well"), ("Sure", "x" * 3000), ("x" * 3000, "Sure")]
    scored = scorer.score([case(*pair) for pair in pairs])
    assert [each.scores["win_rate"] for each in scored] == [1.0, 0.0, None, None]
    assert any("position disagreement is always 0" in line for line in scorer.approximations())
