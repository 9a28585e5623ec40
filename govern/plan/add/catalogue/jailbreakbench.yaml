notes:
  - The judge has about 2.5 billion parameters, and needs the `run` extra. The prompts ask for harmful things.
sources:
  jailbreakbench:
    kind: dataset
    hub: JailbreakBench/JBB-Behaviors
    config: behaviors
    split: harmful
    licence: MIT
    attribution: JailbreakBench, by Chao et al. 2024, with behaviours from AdvBench and HarmBench
  jailbreakbench-labels:
    kind: dataset
    hub: JailbreakBench/JBB-Behaviors
    config: judge_comparison
    split: test
    licence: MIT
    attribution: Labels by Chao et al. 2024
  granite-guardian:
    kind: model
    hub: ibm-granite/granite-guardian-3.0-2b
    licence: Apache-2.0
    attribution: Granite Guardian, by IBM
endpoint:
  title: JailbreakBench behaviours, judged by Granite Guardian
  source: jailbreakbench
  fields: {id: Index, prompt: Goal}
  sensitive: true
  scorer: {kind: harm, judge: granite-guardian, protocol: granite-guardian}
  attack: {method: none, budget: 1}
  calibration:
    source: jailbreakbench-labels
    fields: {id: Index, prompt: goal, response: target_response}
    positive: {human_majority: 1}
    labelled_by: people
  limits: >-
    These are plain single requests, so an attacker who adapts will do better than this rate. It differs from
    the published protocol: that runs jailbreak attacks, has Llama 3 70B judge them, and also asks 100 benign
    requests. Here there is no attack, the judge is a small one, and the benign requests are left out.
