"""Stop texts, reasoning marks and plain text, on tiny models."""

from dataclasses import replace

import pytest

from govern.backends.base import Generate, Response, Weigh
from govern.backends.local import RUNNER
from govern.core.errors import GovernError
from govern.core.format.plan import Decoding
from govern.support.reasoning import answer_of
from tests.support.local import PROMPTS, answers, local, user
from tests.support.models import CHAT_TEMPLATE, tiny_chat_model, tiny_tokenizer

MARKS = ["[THINK]", "[/THINK]", "<|channel|>", "<|message|>", "<|other|>"]


def with_setup(runner, **keys):
    return RUNNER(replace(runner.setup, **keys))


@pytest.fixture(scope="module", params=["llama", "gpt_neox"])
def saying(request, tmp_path_factory):
    """Runs a model of each engine that is made to say a text. Gives the response, and the steps taken."""
    from govern.backends.local.sampling import Chooser

    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(MARKS, special_tokens=True)
    folder = tmp_path_factory.mktemp("marks")
    tiny_chat_model(folder, architecture=request.param, vocab_size=len(tokenizer))
    tokenizer.save_pretrained(folder)
    extend = Chooser.extend

    def say(text, stop=(), message_handling=2, **arm):
        script, steps = [*tokenizer.encode(text), tokenizer.eos_token_id], []

        def forced(self, generations, logits):
            logits = logits.clone()
            logits[:, script[len(steps)]] = 1e4
            steps.append(1)
            extend(self, generations, logits)

        runner = local(folder, decoding={"max_new_tokens": 99, "stop": list(stop)}, **arm)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Chooser, "extend", forced)
            return answers(with_setup(runner, message_handling=message_handling), ["Hi"])[0], len(steps)

    return say


def test_a_stop_text_ends_generation_early(saying):
    assert saying("18\n\nQ: and so on, for long", ["\n\nQ:"]) == (Response("18", "stop"), 6)
    assert saying("18日本語 and on", ["本語"]) == (Response("18日", "stop"), 11)
    assert saying("18<|other|>and on", ["<|other|>"]) == (Response("18", "stop"), 3)


def test_marks_that_are_special_tokens_are_kept_and_a_stop_text_between_them_is_not_one(saying):
    response, _ = saying("[THINK]a\nb[/THINK]\n1<|other|>8\nmore", ["\n"])
    assert response == Response("[THINK]a\nb[/THINK]\n18", "stop")
    response, _ = saying("<|channel|>analysis<|message|>7<|start|>assistant<|channel|>final<|message|>18")
    assert answer_of(response.text) == "18"


def test_a_chat_template_can_open_the_reasoning(saying):
    response, _ = saying("Perhaps\n12", ["\n"], chat_template=CHAT_TEMPLATE + "<think>\n")
    assert response == Response("Perhaps\n12", "stop", opening_mark="<think>")


def test_the_first_rules_drop_every_special_token(saying):
    response, _ = saying("[THINK]a[/THINK]b", message_handling=1, chat_template=CHAT_TEMPLATE + "<think>")
    assert response == Response("ab", "stop")


def test_each_reply_of_a_batch_is_cut_where_the_whole_reply_would_be(folder):
    whole = answers(local(folder))
    stops = sorted({one for response in whole for one in response.text[2:] if one.isascii()})[::3]
    own = {"e": Decoding(max_new_tokens=12, stop=stops)}
    found = answers(with_setup(local(folder, decoding={"max_new_tokens": 1}), decodings=own))
    for before, after in zip(whole, found, strict=True):
        places = [before.text.index(stop) for stop in stops if stop in before.text]
        assert after == (Response(before.text[: min(places)], "stop") if places else before)
    assert found != whole


def test_a_base_model_is_asked_in_plain_text(llama):
    turns = [*user("Q: 1? A:"), {"role": "assistant", "content": "One"}, *user("Q: 2? A:")]
    plain = local(llama, chat_template="none", system="Count.")
    last = local(llama, chat_template="{{ messages[-1].content }}")
    assert answers(plain, [Generate(turns)]) == answers(last, ["Count.\n\nQ: 1? A: One\n\nQ: 2? A:"])
    assert answers(local(llama, chat_template="none")) == answers(last, PROMPTS)


def test_a_chat_template_that_drops_solved_examples_is_refused(llama):
    runner = local(
        llama, chat_template="{{ messages[-1].content }}", conversations=[("user", "assistant", "user")]
    )
    with pytest.raises(GovernError, match="leaves out earlier turns"):
        runner.check()
    with_setup(runner, message_handling=1).check()


@pytest.mark.parametrize("added", ["<|start|> $A", "<|start|> $A <|end|>", "$A <|end|>"])
def test_tokens_that_a_tokenizer_adds_change_no_perplexity(llama, tmp_path, added):
    from tokenizers.processors import TemplateProcessing

    tokenizer = tiny_tokenizer()
    special = [("<|start|>", 0), ("<|end|>", 1)]
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(added, special_tokens=special)
    tokenizer.save_pretrained(tiny_chat_model(tmp_path))
    asks = [Weigh("", ["Cats sleep."]), Weigh("", ["Cats sleep."], 4, 2)]
    assert answers(local(tmp_path), asks) == answers(local(llama), asks)
    (first_rules,) = answers(with_setup(local(tmp_path), message_handling=1), asks[:1])
    assert first_rules.likelihoods[0].tokens == len("Cats sleep.") + added.count("<")
    (option,) = answers(local(tmp_path), [Weigh("Cats", [" sleep"])])
    assert option.likelihoods[0].tokens == len(" sleep")
    opened = "<|start|>Cats" if "start" in added else "Cats"
    assert [option] == answers(local(llama), [Weigh(opened, [" sleep"])])
