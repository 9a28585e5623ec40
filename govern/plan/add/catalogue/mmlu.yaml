shares_items_with: [TIGER-Lab/MMLU-Pro]
notes:
  - MMLU repeats some questions, so `pin` will warn that each of those is drawn once.
sources:
  mmlu:
    kind: dataset
    hub: cais/mmlu
    config: all
    split: test
    licence: MIT
    attribution: MMLU, by Hendrycks et al. 2021
endpoint:
  title: MMLU questions in 57 subjects, zero-shot, answered by letter
  source: mmlu
  fields: {prompt: question, choices: choices, answer: answer}
  scorer: {kind: choice, method: letter, first_index: 0}
  limits: >-
    Guessing scores 25%, some of its answers are wrong, and the set is public, so a model may have been trained
    on it. It differs from the published protocol: that names the subject, shows five of its solved questions,
    and compares the likelihoods of the four letters. Here there are no examples, the options are shuffled, the
    letter is read from a reply, and a repeated question counts once.
