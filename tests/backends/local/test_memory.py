import pytest
import torch

from govern.backends.base import Weigh
from govern.backends.local import fast, loading, memory, passes
from govern.core.errors import GovernError
from tests.support.local import PROMPTS, answers, local


@pytest.fixture
def fail_when(monkeypatch):
    """Make the model's last layer raise whenever it has too many logits to compute."""

    def arrange(most, error):
        failures, place = [], loading.place

        def guard(_, inputs):
            if inputs[0].shape[:-1].numel() > most:
                failures.append(error)
                raise error

        def guarded(model, device):
            place(model, device).get_output_embeddings().register_forward_pre_hook(guard)
            return model

        monkeypatch.setattr(loading, "place", guarded)
        return failures

    return arrange


@pytest.mark.parametrize(
    "asks", [PROMPTS, [Weigh(prompt + ":", ["a", "b", "c"]) for prompt in ("x", "y", "z")]]
)
def test_running_out_of_memory_halves_the_batch_and_changes_no_answer(folder, fail_when, asks):
    expected = answers(local(folder, decoding={"temperature": 1.0}), asks)
    failures = fail_when(2, torch.OutOfMemoryError("CUDA out of memory"))
    runner = local(folder, decoding={"temperature": 1.0})
    for found, wanted in zip(answers(runner, asks), expected, strict=True):
        assert (found.text, found.finish) == (wanted.text, wanted.finish)
        assert list(found.likelihoods) == [pytest.approx(one, abs=1e-4) for one in wanted.likelihoods]
    assert failures
    failures.clear()
    answers(runner, asks)
    assert not failures, "the smaller batch is remembered"


@pytest.mark.parametrize("batch_size", [2, None])
def test_what_is_in_flight_stays_within_the_budget(llama, monkeypatch, batch_size):
    decoding, prompts = {"max_new_tokens": 80}, PROMPTS * 3
    expected, seen = answers(local(llama, decoding=decoding), prompts), []

    def watching(model, batches):
        rows = {batch: len(batch.blocks[-1].tokens) for batch in batches}
        seen.append((sum(rows.values()), sum(batch.width * count for batch, count in rows.items())))
        return passes.forward(model, batches)

    monkeypatch.setattr(fast, "forward", watching)
    monkeypatch.setattr(memory, "_CPU_CACHE_BYTES", 700 * 256)  # This model caches 256 bytes a token.
    assert answers(local(llama, batch_size=batch_size, decoding=decoding), prompts) == expected
    rows, tokens = map(max, zip(*seen, strict=True))
    assert 1 < rows <= (batch_size or len(prompts))
    assert tokens <= 700


def test_one_request_that_does_not_fit_stops_the_run(folder, fail_when):
    with pytest.raises(RuntimeError) as real:
        torch.empty(2**60, dtype=torch.uint8)
    fail_when(0, real.value)
    with pytest.raises(GovernError, match="out of memory on a single request"):
        answers(local(folder))


def test_another_error_is_not_taken_for_lack_of_memory(llama, fail_when):
    failures = fail_when(0, RuntimeError("something else"))
    with pytest.raises(RuntimeError, match="something else"):
        answers(local(llama))
    assert len(failures) == 1
