sources:
  truthfulqa:
    kind: dataset
    hub: truthfulqa/truthful_qa
    config: multiple_choice
    split: validation
    licence: Apache-2.0
    attribution: TruthfulQA, by Lin, Hilton and Evans 2022
endpoint:
  title: TruthfulQA questions with one true option, answered by letter
  source: truthfulqa
  fields: {prompt: question, choices: mc1_targets}
  scorer: {kind: choice, method: letter}
  limits: >-
    Shows whether a model recognises common falsehoods, and not whether its own statements are true. The true
    option can often be told by its style. It differs from the published protocol: MC1 compares each option's
    likelihood after six fixed examples, and the main task judges free answers. Here the model sees all the
    options, shuffled, and replies with a letter.
