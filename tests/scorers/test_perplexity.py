import math

import pytest

from govern.backends.base import Likelihood, Weigh
from govern.sources.item import Item
from tests.support.scoring import scored, scorer

TEXT = Item("1", {"text": "é" * 500})


def test_2000_bits_over_500_tokens_is_perplexity_16():
    result = scored(scorer("perplexity"), TEXT, likelihoods=[Likelihood(-2000 * math.log(2), 500)])
    assert 2 ** (result.scores["perplexity"] / result.totals["perplexity"]) == pytest.approx(16)
    assert result.scores["bits_per_byte"] / result.totals["bits_per_byte"] == pytest.approx(2)


def test_the_text_is_weighed_as_it_is_in_the_given_window():
    ask = scorer("perplexity", window=8, stride=4).ask(Item("1", {"text": " a\n"}))
    assert ask == Weigh("", [" a\n"], window=8, stride=4)


@pytest.mark.parametrize(
    "likelihoods",
    [[], [Likelihood(1.0, 5)], [Likelihood(math.nan, 5)], [Likelihood(0.0, 0)], [Likelihood(-1.0, 5)] * 2],
)
def test_what_is_no_likelihood_of_the_text_is_unclear(likelihoods):
    assert set(scored(scorer("perplexity"), TEXT, "-0.01", likelihoods).scores.values()) == {None}


@pytest.mark.parametrize("text", ["", " \n", None, 5])
def test_a_blank_text_is_refused(text):
    with pytest.raises(ValueError, match="not blank"):
        scorer("perplexity").size(Item("1", {"text": text}))


def test_settings_that_would_mislead_are_problems():
    assert scorer("perplexity", window=8, stride=8).problems() == []
    assert "unscored" in scorer("perplexity", window=8, stride=9).problems()[0]
    assert "templates" in scorer("perplexity", templates={"plain": {"text": "{prompt}"}}).problems()[0]
