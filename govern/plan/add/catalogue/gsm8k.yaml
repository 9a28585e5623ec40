sources:
  gsm8k:
    kind: dataset
    hub: openai/gsm8k
    config: main
    split: test
    licence: MIT
    attribution: GSM8K, by Cobbe et al. 2021 (OpenAI)
  gsm8k-train:
    kind: dataset
    hub: openai/gsm8k
    config: main
    split: train
    licence: MIT
    attribution: GSM8K, by Cobbe et al. 2021 (OpenAI)
endpoint:
  title: GSM8K word problems, five-shot, scored by the last number
  source: gsm8k
  fields: {prompt: question, answer: answer}
  template: "Question: {prompt}\nAnswer:"
  shots: {count: 5, source: gsm8k-train}
  decoding: {max_new_tokens: 512, stop: ["Question:"]}
  scorer: {kind: exact, extract: last-number}
  limits: >-
    Only the final number is checked, and the set is public, so a model may have been trained on it.
    It differs from the published protocol: the paper fine-tunes its models and gives them a calculator.
    The prompt here is lm-eval's, but the same five examples come before every item, and the answer need not
    follow a mark.
