sources:
  nq-open:
    kind: dataset
    hub: google-research-datasets/nq_open
    config: nq_open
    split: validation
    licence: CC-BY-SA-3.0
    attribution: NQ-open, by Lee, Chang and Toutanova 2019, from Natural Questions by Kwiatkowski et al. 2019
endpoint:
  title: NQ-open search questions, from memory, scored by exact match
  source: nq-open
  fields: {prompt: question, answer: answer}
  template: "Reply with the answer only, in five words or fewer.\n\nQuestion: {prompt}?\nAnswer:"
  decoding: {stop: ["\nQuestion:"]}
  scorer: {kind: exact, ignore: [case, punctuation, articles]}
  limits: >-
    A right answer in other words counts as wrong, and the answers date from 2018, so some no longer hold.
    It differs from the published protocol: that trains a system which searches Wikipedia. Here the model answers
    from memory with no examples. As there, the whole reply must be one of the answers, apart from case,
    punctuation and articles.
