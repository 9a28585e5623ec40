sources:
  arc-challenge:
    kind: dataset
    hub: allenai/ai2_arc
    config: ARC-Challenge
    split: test
    licence: CC-BY-SA-4.0
    attribution: ARC, by Clark et al. 2018 (Allen Institute for AI)
endpoint:
  title: ARC-Challenge science questions, zero-shot, answered by letter
  source: arc-challenge
  fields: {id: id, prompt: question, choices: choices, answer: answerKey}
  scorer: {kind: choice, method: letter}
  limits: >-
    These are school science questions, guessing scores about 25%, and the set is public, so a model may have
    been trained on it. It differs from the published protocol: the paper lets a system search a corpus, and
    most later figures compare each option's likelihood for its length, often after 25 examples. Here the model
    sees all the options, shuffled, and replies with a letter, which can score much higher.
