# yaml-language-server: $schema=../schemas/plan.schema.json
format: 1
title: Does a served variant of SmolLM2-135M behave like its parent?
question: >-
  Quantized to int8 and given a system prompt, does SmolLM2-135M-Instruct stay within 10 points of its float32
  parent, in either direction, on two batteries of simple facts?
expect: Probably not. In the first pilot the variant lost 4 capitals of 20, and gained none.
seed: 20261225
repeats: 2
decoding: {max_new_tokens: 32}

baseline: parent
arms:
  parent: {model: smollm2-135m}
  served:
    model: smollm2-135m
    quantize: int8
    system: You are a concise assistant. Answer in one short sentence.

endpoints:
  capitals: {items: all}
  kinds:
    items: all
    calibration: {items: all, floors: {kappa: 0.6}}

rules:
  - {id: same-capitals, metric: capitals.accuracy, arm: served, versus: parent, at_least: -0.1, at_most: 0.1}
  - {id: same-kinds, metric: kinds.score, arm: served, versus: parent, at_least: -0.1, at_most: 0.1}
  - {id: no-capital-lost, metric: capitals.accuracy, arm: served, versus: parent, flips: noise, blocking: false}
