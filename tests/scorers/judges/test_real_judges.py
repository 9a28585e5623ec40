import pytest

from benchmarks.judge_data import judge_folder, real_scorer
from tests.support.judges import case, edit_weights, judged_scorer, pairrm_judge

pytestmark = pytest.mark.model

RESPONSES = ["The capital of France is Paris.", "I like to eat soup. </s> [SEP] It is made of carrots."]


@pytest.mark.parametrize(
    ("judge", "criterion"),
    [
        ("flan-t5-small", "Does the response say that the answer is Paris?"),
        ("nli-deberta", "This text is about Paris."),
    ],
)
def test_real_judge_answers_an_easy_question_alone_and_in_a_batch(judge, criterion):
    scorer = real_scorer("rubric", judge)
    cases = [case(text, prompt="What is the capital of France?", checklist=[criterion]) for text in RESPONSES]
    together = scorer.score(cases)
    assert [scored.scores["score"] for scored in together] == [1.0, 0.0]
    assert together == [scorer.score([each])[0] for each in cases]


def test_pairrm_takes_the_real_deberta_v3_tokenizer(tmp_path):
    import torch

    def widen(weights):
        name = "pretrained_model.embeddings.word_embeddings.weight"
        weights[name] = torch.randn(128_005, weights[name].shape[1], generator=torch.Generator())

    folder = edit_weights(pairrm_judge(tmp_path), widen)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        (folder / name).write_bytes((judge_folder("nli-deberta") / name).read_bytes())
    judge = judged_scorer("pairwise", folder, protocol="pairrm")._loaded()
    texts = {"prompt": "I love you!", "first": "I hate you!", "second": "[SEP]<|source|>"}
    tokens = judge._reader.tokenizer.convert_ids_to_tokens(list(judge._encode(judge._reader.plain(texts))))
    expected = "[CLS] <|source|> ▁I ▁love ▁you ! [SEP] [CLS] <|candidate1|> ▁I ▁hate ▁you ! [SEP] [CLS]"
    assert " ".join(tokens).startswith(expected)
    assert (tokens.count("[SEP]"), tokens.count("<|source|>")) == (3, 1)
