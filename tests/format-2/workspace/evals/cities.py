from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import includes, model_graded_qa, pattern


@task
def cities(tokens=7):
    samples = json_dataset("cities.jsonl", FieldSpec(input="prompt", target="answer"))
    scorers = [includes(), pattern("(Oslo|Rome)"), model_graded_qa()]
    return Task(samples, scorer=scorers, config=GenerateConfig(max_tokens=tokens, frequency_penalty=0.5))
