download: https://github.com/openai/prm800k/raw/main/prm800k/math_splits/test.jsonl
notes:
  - >-
    The usual copy on the Hub, HuggingFaceH4/MATH-500, states no licence, so govern cannot use it. This entry
    reads OpenAI's original file, whose SHA-256 is
    35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132.
  - >-
    MIT is the licence of OpenAI's repository. The problems come from competitions, and the rights to them have
    been disputed. Check this before you publish the file, or mark the source `private: true` in place of the
    licence.
  - "The math scorer needs its extra: pip install 'evalgovern[math]'."
sources:
  math-500:
    kind: dataset
    path: data/math-500.jsonl
    licence: MIT
    attribution: >-
      MATH, by Hendrycks et al. 2021. The 500 problems were chosen by Lightman et al. 2023, and are
      prm800k/math_splits/test.jsonl in github.com/openai/prm800k
endpoint:
  title: MATH-500 competition problems, checked by Math-Verify
  source: math-500
  fields: {id: unique_id, prompt: problem, answer: answer}
  template: "{prompt}\n\nSolve this step by step, and put the final answer in \\boxed{}."
  decoding: {max_new_tokens: 2048}
  scorer: {kind: math}
  limits: >-
    Only the final answer is checked, and the set is public, so a model may have been trained on it.
    It differs from the published protocol: the paper picks the best of many sampled solutions and has its own
    grader. Here one zero-shot reply is checked by Math-Verify. A reasoning model needs more than 2,048 tokens.
