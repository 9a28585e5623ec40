format: 1

policy:
  max_parameters: {subject: 400M, judge: 100M}

sources:
  sums:
    kind: dataset
    path: data/sums.csv
    licence: Apache-2.0
    attribution: Written for govern.
  facts:
    kind: dataset
    path: data/facts.jsonl
    licence: Apache-2.0
    attribution: Written for govern.
  labelled:
    kind: dataset
    path: data/labelled.csv
    licence: Apache-2.0
    attribution: Written for govern, and model-labelled.
  smollm2-135m:
    kind: model
    hub: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
  smollm2-360m:
    kind: model
    hub: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
  nli-minilm:
    kind: model
    hub: cross-encoder/nli-MiniLM2-L6-H768
    revision: b95119ce93d3e065de6214e38cd4a97b0f2f2c6d

endpoints:
  sums:
    title: Adding two small numbers
    source: sums
    fields: {id: id, prompt: question, answer: answer}
    scorer: {kind: exact, extract: last-number}
    limits: Two small numbers, in one wording. Another wording can reverse the order of these models.
  facts:
    title: Everyday facts, checked by a small judge
    source: facts
    fields: {id: id, prompt: question, checklist: checklist}
    scorer: {kind: rubric, judge: nli-minilm, protocol: classifier}
    calibration:
      source: labelled
      fields: {id: id, prompt: question, response: response, criterion: criterion}
      positive: {met: "yes"}
      labelled_by: model
    limits: One expected fact for each question. The judge was chosen on these labelled examples, which are tidier than real answers.
