task: "pairs"
dataset_path: "json"
dataset_kwargs: {"data_files": {"test": "evals/pairs.jsonl"}}
test_split: "test"
doc_to_text: "Q: {{question}}\nA:"
doc_to_target: 0
metric_list: [{"metric": "acc"}]
output_type: "multiple_choice"
doc_to_choice: ["1", "2"]
