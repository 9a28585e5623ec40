# yaml-language-server: $schema=../schemas/registry.schema.json
format: 1

policy:
  max_parameters: {subject: 400M, judge: 100M}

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
  nli-minilm:
    kind: model
    hub: cross-encoder/nli-MiniLM2-L6-H768
    revision: b95119ce93d3e065de6214e38cd4a97b0f2f2c6d
    attribution: The Sentence Transformers project.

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
    scorer: {kind: rubric, judge: nli-minilm, protocol: classifier}
    calibration:
      source: kinds-labelled
      fields: {id: id, prompt: question, response: response, criterion: criterion}
      positive: {met: "yes"}
      labelled_by: model
    limits: >-
      Checks the category and nothing else that an answer says. The judge is measured on written examples, which
      are tidier than a small model's answers.
