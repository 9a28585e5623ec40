sources:
  ifeval:
    kind: dataset
    hub: google/IFEval
    split: train
    licence: Apache-2.0
    attribution: IFEval, by Zhou et al. 2023 (Google)
endpoint:
  title: IFEval prompts, checked by rule
  source: ifeval
  fields: {id: key, prompt: prompt, instructions: instruction_id_list, arguments: kwargs}
  decoding: {max_new_tokens: 1280}
  scorer: {kind: ifeval}
  limits: >-
    Checks the form of an answer, so a wrong or useless answer in the right form passes. It differs from the
    published protocol: the checks are govern's own, and split sentences and words by simpler rules. Two prompts
    that ask for a count of punctuation marks are checked as written, where the original picks a random letter.
