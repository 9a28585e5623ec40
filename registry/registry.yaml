# yaml-language-server: $schema=../schemas/registry.schema.json
format: 1

policy:
  max_parameters: {subject: 400M, judge: 300M}

sources:
  capitals:
    kind: dataset
    path: data/capitals.csv
    licence: Apache-2.0
    attribution: Written for govern by a language model.
  kinds:
    kind: dataset
    path: data/kinds.jsonl
    licence: Apache-2.0
    attribution: Written for govern by a language model.
  kinds-labelled:
    kind: dataset
    path: data/kinds-labelled.csv
    licence: Apache-2.0
    attribution: Written for govern by a language model, and model-labelled.
  smollm2-135m:
    kind: model
    hub: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    attribution: Hugging Face.
  flan-t5-base:
    kind: model
    hub: google/flan-t5-base
    revision: 7bcac572ce56db69c1ea7c8af255c5d7c9672fc2
    attribution: Google.

endpoints:
  capitals:
    title: Capitals of countries and regions
    source: capitals
    fields: {id: id, prompt: question, answer: answer}
    scorer: {kind: exact, extract: '^[^.\n]*? is ([^.,(\n]+)'}
    limits: >-
      One kind of fact, in one wording. Only the words after the first "is" are read, so a right answer that is
      phrased otherwise counts as wrong.
  kinds:
    title: What kind of thing a word names, checked by a small judge
    source: kinds
    fields: {id: id, prompt: question, checklist: checklist}
    scorer:
      kind: rubric
      judge: flan-t5-base
      protocol: prompted
      prompt: "{response}\n\nDoes the text above say the following? {criterion} Answer yes or no."
    calibration:
      source: kinds-labelled
      fields: {id: id, prompt: question, response: response, criterion: criterion}
      positive: {met: "yes"}
      labelled_by: model
    limits: >-
      Checks the category and nothing else that an answer says. The judge is measured on written examples, which
      are tidier than a small model's answers. It is the second judge tried on them.

rejected:
  - hub: cross-encoder/nli-MiniLM2-L6-H768
    kind: model
    reason: As the judge of kinds it missed the kappa floor in the first pilot.
    checked: 2026-12-25
