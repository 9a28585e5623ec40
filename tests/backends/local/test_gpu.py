import pytest
import torch

from govern.backends.base import Weigh
from tests.support.local import PROMPTS, answers, generated, local, stock
from tests.support.models import tiny_chat_model

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]


def test_float32_replies_are_those_of_plain_generate(folder):
    model, tokenizer = stock(folder)
    runner = local(folder, device=None, batch_size=3, decoding={"max_new_tokens": 80})
    assert answers(runner) == generated(model.cuda(), tokenizer, tokens=80)
    assert runner.describe()["hardware"] == torch.cuda.get_device_name()


def test_a_seed_draws_the_same_sample_as_on_the_cpu(folder):
    decoding = {"temperature": 1.0, "top_p": 0.9}
    assert answers(local(folder, device="cuda", decoding=decoding)) == answers(
        local(folder, decoding=decoding)
    )


@pytest.mark.parametrize(
    ("arm", "tolerance"), [({}, 1e-4), ({"dtype": "bfloat16"}, 0.03), ({"quantize": "int8"}, 0.03)]
)
def test_likelihoods_are_near_the_cpus(folder, arm, tolerance):
    asks = [Weigh("Which one?", [" the first one", " the second of them"]), Weigh("", ["Some text. " * 99])]
    runner = local(folder, device="cuda", **arm)
    for found, wanted in zip(answers(runner, asks), answers(local(folder), asks), strict=True):
        assert found.likelihoods == [pytest.approx(one, rel=tolerance) for one in wanted.likelihoods]
    assert all(response.text is not None for response in answers(runner))


def test_the_batch_is_halved_when_memory_really_runs_out(tmp_path):
    runner = local(tiny_chat_model(tmp_path, head_dim=256, initializer_range=0.05), device="cuda")
    prompts = [f"{number} {'word ' * 60}" for number in range(256)]  # About 700 MB of cache.
    answers(runner, PROMPTS)
    torch.cuda.empty_cache()
    before = torch.cuda.memory_stats()["num_ooms"]
    allowed = torch.cuda.memory_reserved() + 300 * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert all(response.text is not None for response in answers(runner, prompts))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > before
