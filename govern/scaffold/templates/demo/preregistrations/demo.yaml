format: 1
title: May the small model replace the larger one?
question: Is SmolLM2-135M nearly as good as SmolLM2-360M at sums and everyday facts?
expect: No. It should be worse at both.
seed: 1
repeats: 2
decoding: {max_new_tokens: 32}

baseline: large
arms:
  large: {model: smollm2-360m}
  small: {model: smollm2-135m}

endpoints:
  sums: {items: 40}
  facts:
    items: 24
    calibration: {items: 32, floors: {kappa: 0.6}}

rules:
  - {id: can-add, metric: sums.accuracy, arm: small, at_least: 0.5}
  - {id: no-sum-breaks, metric: sums.accuracy, arm: small, versus: large, flips: none}
  - {id: knows-as-much, metric: facts.score, arm: small, versus: large, at_least: -0.2}
