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
  smollm2-135m-base:
    kind: model
    hub: HuggingFaceTB/SmolLM2-135M
    revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    attribution: Hugging Face.
  smollm2-360m:
    kind: model
    hub: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    attribution: Hugging Face.
  gpt2:
    kind: model
    hub: openai-community/gpt2
    revision: 607a30d783dfa663caf39e06633721c8d4cfcd7e
    attribution: OpenAI.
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
  capitals-few-shot:
    title: Capitals, after five solved examples
    source: capitals
    same_items_as: capitals
    fields: {id: id, prompt: question, answer: answer}
    template: "Question: {prompt}\nAnswer:"
    shots: {count: 5}
    scorer: {kind: exact}
    limits: >-
      One kind of fact, in one wording, with one accepted spelling of each answer. Capitals are all over the web,
      so every candidate has probably been trained on them.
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
