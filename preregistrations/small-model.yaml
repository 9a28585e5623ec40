# yaml-language-server: $schema=../schemas/plan.schema.json
format: 1
title: Could another small model stand in for SmolLM2-135M-Instruct?
question: >-
  govern's demo and tests use SmolLM2-135M-Instruct. On capitals, is the candidate at most 10 points below it?
expect: >-
  GPT-2 will fail. SmolLM2's base model of the same size will be close, and the model of 360M parameters will pass.
seed: 20261231
standing: true
looks: 3
decoding: {max_new_tokens: 12, stop: ["\n"]}

baseline: current
arms:
  candidate: {pending: A public model of at most 400M parameters, chat_template: none}
  current: {model: smollm2-135m, chat_template: none, reuse: true}

endpoints:
  capitals-few-shot: {items: all}

rules:
  - {id: no-worse, metric: capitals-few-shot.accuracy, arm: candidate, versus: current, at_least: -0.1}
