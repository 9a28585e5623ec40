import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from govern.backends.base import Failure, Response, Weigh
from govern.backends.local.passages import windows
from tests.support.local import answers, local, stock, user
from tests.support.models import tiny_chat_model


def expected(model, tokens, scored):
    """The log-probability of the last `scored` tokens, from one unbatched pass."""
    with torch.no_grad():
        table = model(torch.tensor([tokens[:-1]])).logits[0].log_softmax(-1)
    total = sum(float(table[place - 1, tokens[place]]) for place in range(len(tokens) - scored, len(tokens)))
    return pytest.approx((total, scored), abs=1e-3)


@pytest.mark.parametrize("batch_size", [1, 3, None])
def test_continuations_are_weighed_after_their_context(folder, batch_size):
    model, tokenizer = stock(folder)
    options = [" a", " another", " " + "long " * 60, " a", "b"]
    contexts = ["Q", "Question: which?\nAnswer:", "Shot. " * 30 + "Q:"]
    responses = answers(local(folder, batch_size=batch_size), [Weigh(text, options) for text in contexts])
    for context, response in zip(contexts, responses, strict=True):
        wanted = [expected(model, tokenizer.encode(context + option), len(option)) for option in options]
        assert response.likelihoods == wanted


def test_trailing_space_is_scored_with_the_continuation(folder):
    before, after = answers(local(folder), [Weigh("A: ", ["yes"]), Weigh("A:", [" yes"])])
    assert before.likelihoods == [pytest.approx(after.likelihoods[0])]
    assert before.likelihoods[0].tokens == 4


def test_a_conversation_goes_through_the_template_and_a_text_does_not(folder):
    rendered = "<|start|>system\nBe brief.<|end|>\n<|start|>user\nHi<|end|>\n<|start|>assistant\n"
    chat, text = answers(
        local(folder, system="Be brief."), [Weigh(user("Hi"), ["A"]), Weigh(rendered, ["A"])]
    )
    assert chat.likelihoods == [pytest.approx(text.likelihoods[0])]


def test_a_long_text_is_read_in_windows(folder):
    model, tokenizer = stock(folder)
    tokens = [tokenizer.bos_token_id, *tokenizer.encode("abcdefghij")]
    asks = [Weigh("", ["abcdefghij"], 4), Weigh("", ["abcdefghij"], 4, 3), Weigh("", ["", "z" * 1200])]
    disjoint, sliding, (empty, long) = (response.likelihoods for response in answers(local(folder), asks))
    for (found,), spans in [
        (disjoint, [(0, 5, 4), (4, 9, 4), (6, 11, 2)]),
        (sliding, [(0, 5, 4), (3, 8, 3), (6, 11, 3)]),
    ]:
        total = sum(expected(model, tokens[start:end], scored).expected[0] for start, end, scored in spans)
        assert found == pytest.approx((total, 10), abs=1e-3)
    assert (empty, long.tokens) == ((0, 0), 1200)


@settings(derandomize=True, max_examples=200)
@given(st.integers(1, 40), st.integers(1, 12), st.integers(1, 20))
def test_windows_score_each_token_once_with_the_tokens_just_before_it(count, window, stride):
    cut = list(windows(list(range(count)), window, stride))
    assert [token for _, scored in cut for token in scored] == list(range(1, count))
    for context, scored in cut:
        assert context + scored == list(range(context[0], scored[-1] + 1))
        assert len(context + scored) == min(window + 1, count)


def test_a_model_that_knows_nothing_gives_each_token_one_in_the_vocabulary(llama, tmp_path):
    model, tokenizer = stock(llama)
    model.lm_head.weight.data.zero_()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    (response,) = answers(local(tmp_path), [Weigh("", ["x" * 700])])
    assert response.likelihoods == [pytest.approx((-700 * math.log(len(tokenizer)), 700))]


def test_what_does_not_fit_is_too_long_and_never_cut(folder):
    fits, *others = answers(
        local(folder),
        [Weigh("a" * 512, ["b"]), Weigh("a" * 512, ["b", "bc"]), Weigh("", ["a" * 600], window=600)],
    )
    assert fits.likelihoods
    assert others == [Response(None, "too_long")] * 2


def test_an_empty_option_does_not_get_probability_one(llama):
    assert isinstance(*answers(local(llama), [Weigh("Q:", ["", " a"])]), Failure)


def test_an_encoder_decoder_weighs_continuations_but_not_bare_texts(tmp_path):
    model, tokenizer = stock(tiny_chat_model(tmp_path, architecture="t5"))
    options, text = answers(local(tmp_path), [Weigh("Which?", ["a", "this one"]), Weigh("", ["text"])])
    for option, found in zip(["a", "this one"], options.likelihoods, strict=True):
        inputs, labels = (torch.tensor([tokenizer.encode(part)]) for part in ("Which?", option))
        loss = model(input_ids=inputs, labels=labels).loss.item()
        assert found == pytest.approx((-loss * len(option), len(option)), abs=1e-3)
    assert isinstance(text, Failure)


def test_a_base_model_needs_no_template_to_weigh_text(tmp_path):
    runner = local(tiny_chat_model(tmp_path, chat_template=None), conversations=())
    runner.check()
    assert answers(runner, [Weigh("", ["text"])])[0].likelihoods[0].tokens == 4
