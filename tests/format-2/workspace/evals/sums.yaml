task: "sums"
dataset_path: "made-up/sums"
test_split: "test"
fewshot_split: "train"
num_fewshot: 2
doc_to_text: "Q: {{question}}\nA:"
doc_to_target: "{{answer}}"
generation_kwargs: {"until": ["\n"], "max_gen_toks": 7}
metric_list: [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": true}, {"metric": "miss", "aggregation": "mean", "higher_is_better": false}, {"metric": "bleu"}]
process_results: !function own.score
