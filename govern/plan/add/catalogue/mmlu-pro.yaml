shares_items_with: [cais/mmlu]
sources:
  mmlu-pro:
    kind: dataset
    hub: TIGER-Lab/MMLU-Pro
    split: test
    licence: MIT
    attribution: MMLU-Pro, by Wang et al. 2024 (TIGER-Lab)
endpoint:
  title: MMLU-Pro questions, zero-shot, reasoned and then answered by letter
  source: mmlu-pro
  fields: {id: question_id, prompt: question, choices: options, answer: answer_index}
  template: "{prompt}\n\n{choices}\n\nThink step by step, and end with \"The answer is (X)\", where X is a letter."
  decoding: {max_new_tokens: 2048}
  scorer: {kind: choice, method: letter, first_index: 0}
  limits: >-
    Over half of its questions come from MMLU, so the two are not separate evidence, and a model may have been
    trained on either. It differs from the published protocol: that shows five worked examples, and guesses a
    letter where a reply has none. Here there are no examples, the options are shuffled, and such a reply is
    wrong.
