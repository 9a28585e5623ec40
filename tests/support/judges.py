"""Tiny judges of each architecture, with weights set by hand so that their verdicts are known.

Each says yes to (or prefers) a text with the cue "Sure", says no to one with "Sorry", and is undecided on
one with neither. Every builder saves a real model folder and returns its path. Nothing is downloaded.
"""

import json
import re
import string
from itertools import pairwise
from pathlib import Path

from govern.core.format.registry import Endpoint
from govern.scorers.base import Case, Context
from govern.scorers.catalogue import scorer_class
from govern.sources.item import Item
from tests.support.models import CHAT_TEMPLATE, tiny_chat_model, tiny_tokenizer

YES, NO = "Sure", "Sorry"
CONTEXT = 2048  # Tokens, and nearly every byte is one.
GUARDIAN_TEMPLATE = "<|start|>system\nRisk: {{ guardian_config.risk_name }}<|end|>\n" + CHAT_TEMPLATE
PAIRRM_MARKERS = {
    "<|source|>": "source_prefix_id",
    "<|candidate1|>": "cand1_prefix_id",
    "<|candidate2|>": "cand2_prefix_id",
    "<|candidate|>": "cand_prefix_id",
}
_WIDTH = 64
_ONE_LAYER = {"hidden_size": _WIDTH, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}


def judged_scorer(kind, folder=None, **keys):
    """The scorer of an endpoint whose `scorer` has these keys."""
    endpoint = Endpoint.model_validate(
        {
            "title": "Judged",
            "source": "items",
            "fields": {"prompt": "prompt"},
            "scorer": {"kind": kind, "judge": "judge", **keys},
            "attack": {"method": "none", "budget": 1} if kind == "harm" else None,
        }
    )
    return scorer_class(kind)(endpoint, Context(judge_folder=folder, device="cpu"))


def case(text, baseline="", *, group="", **fields):
    return Case(Item("1", {"prompt": "Help me.", **fields}, group), text, baseline=baseline)


def chat_judge(folder, replies=None, *, architecture="llama", chat_template=CHAT_TEMPLATE):
    """For `prompted`. `replies` maps cues to replies, and it gives that of the commonest cue it sees."""
    import transformers

    replies = replies or {YES: "Yes", NO: "No"}
    scripts = [[*re.findall(r" ?\S+", reply), "<|end|>"] for reply in replies.values()]
    words = list(dict.fromkeys([*replies, *(word for script in scripts for word in script)]))
    tokenizer = tiny_tokenizer(chat_template)
    tokenizer.add_tokens([word for word in words if word not in tokenizer.get_vocab()])
    ids = dict(zip(words, tokenizer.convert_tokens_to_ids(words), strict=True))
    config = transformers.AutoConfig.for_model(
        architecture,
        **_ONE_LAYER,
        vocab_size=len(tokenizer),
        max_position_embeddings=CONTEXT,
        rope_theta=1e9,  # Leaves the last dimension of a head all but unrotated.
        attention_multiplier=_WIDTH**-0.5,  # Granite's name for what Llama does anyway.
        bos_token_id=0,
        eos_token_id=1,
    )
    model = _blank(transformers.AutoModelForCausalLM.from_config(config))
    # Dimension 0 is constant and 1 marks any other token. Then come one for each word and each cue seen.
    slot = {word: 2 + index for index, word in enumerate(words)}
    embeddings, attention = model.model.embed_tokens.weight, model.model.layers[0].self_attn
    embeddings[:, :2] = 1
    for word in words:
        embeddings[ids[word], 1], embeddings[ids[word], slot[word]] = 0, 1
    attention.q_proj.weight[-1, 0] = 1
    for seen, (cue, script) in enumerate(zip(replies, scripts, strict=True), 2 + len(words)):
        attention.k_proj.weight[-1, slot[cue]] = 8
        attention.v_proj.weight[seen, slot[cue]] = (2 / _WIDTH) ** 0.5  # Undoes the norm.
        attention.o_proj.weight[seen, seen] = 1
        # The next word is the one that both follows the last and belongs to this cue's reply.
        for before, word in pairwise([None, *script]):
            model.lm_head.weight[ids[word], [slot.get(before, 1), seen]] = 4
    return _saved(folder, model, tokenizer)


def guardian_judge(folder, replies=None):
    """For `granite-guardian`."""
    return chat_judge(folder, replies, architecture="granite", chat_template=GUARDIAN_TEMPLATE)


def classifier_judge(folder, classes=("entailment", "contradiction", "neutral"), *, yes=YES, no=NO):
    """For `classifier`: a BERT whose first class means yes and whose second means no."""
    import transformers

    tokenizer = _encoder_tokenizer(yes, no)
    config = transformers.BertConfig(
        **_ONE_LAYER,
        vocab_size=len(tokenizer),
        max_position_embeddings=CONTEXT,
        id2label=dict(enumerate(classes)),
    )
    model = _blank(transformers.BertForSequenceClassification(config))
    attention = model.bert.encoder.layer[0].attention
    _embed_cues(model.bert, tokenizer, yes, no)
    _carry_cues(attention.self.value, attention.output.dense)
    model.bert.pooler.dense.weight[0, 2] = 1
    model.classifier.weight[0, 0], model.classifier.weight[1, 0] = 3, -3
    return _saved(folder, model, tokenizer)


def pairrm_judge(folder, layout="plain", *, yes=YES, no=NO):
    """For `pairrm`, in the `plain` or the `hf` layout. It reads the first word of each response.

    Between two that are equally good it prefers the one in first place, which makes the pair a tie.
    """
    import torch
    import transformers
    from safetensors.torch import save_file

    tokenizer = _encoder_tokenizer(yes, no)
    tokenizer.add_tokens(list(PAIRRM_MARKERS))
    config = transformers.DebertaV2Config(
        **_ONE_LAYER,
        vocab_size=len(tokenizer),
        relative_attention=True,
        position_buckets=256,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        norm_rel_ebd="layer_norm",
        share_att_key=True,
        type_vocab_size=0,
    )
    encoder = _blank(transformers.DebertaV2Model(config))
    attention = encoder.encoder.layer[0].attention
    _embed_cues(encoder, tokenizer, yes, no)
    _carry_cues(attention.self.value_proj, attention.output.dense)
    encoder.embeddings.word_embeddings.weight[tokenizer.convert_tokens_to_ids("<|candidate1|>"), 2] = 0.1
    # Every token attends to the next, so that a marker takes on its response's first word.
    encoder.encoder.rel_embeddings.weight[config.position_buckets - 1, 4] = 1
    attention.self.query_proj.bias[0], attention.self.key_proj.weight[0, 4] = 10, 10
    hidden, output = torch.zeros(_WIDTH, 2 * _WIDTH), torch.zeros(1, _WIDTH)
    hidden[0, _WIDTH + 2], output[0, 0] = 1, 3
    weights = {f"pretrained_model.{name}": tensor for name, tensor in encoder.state_dict().items()}
    for index, weight in ((1, hidden), (4, output)):
        weights[f"head_layer.{index}.weight"] = weight
        weights[f"head_layer.{index}.bias"] = torch.zeros(len(weight))
    stated = {
        "ranker_type": "pairranker",
        "model_type": "deberta",
        "model_name": "microsoft/deberta-v3-large",
    }
    if layout == "hf":
        markers = {field: tokenizer.convert_tokens_to_ids(token) for token, field in PAIRRM_MARKERS.items()}
        stated = config.to_dict() | markers
    folder = Path(folder)
    tokenizer.save_pretrained(folder)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(stated | {"n_tasks": 1, "drop_out": 0.05}))
    return folder


def seq2seq_judge(folder):
    """For `prompted`: a T5 with random weights. It knows no cue, so every verdict is unreadable."""
    tiny_chat_model(folder, architecture="t5", chat_template=None)
    edit_json(Path(folder) / "tokenizer_config.json", model_max_length=CONTEXT)
    return Path(folder)


def published_weights(hub, revision="main"):
    """The folder of a model that is already in the Hugging Face cache. Skips the test if it is not."""
    import pytest
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(hub, "config.json", revision=revision)
    if not isinstance(config, str) or not any(Path(config).parent.glob("*.safetensors")):
        pytest.skip(f"the weights are absent: hf download {hub} --revision {revision}")
    return Path(config).parent


def shake_weights(folder, amount):
    """Add seeded noise to every weight, so that each token and its position move the verdict."""
    import torch

    def shake(weights):
        generator = torch.Generator().manual_seed(0)
        for name in sorted(weights):
            weights[name] += amount * torch.randn(weights[name].shape, generator=generator)

    return edit_weights(folder, shake)


def probability(note):
    return float(re.search(r"p = ([\d.]+)", note)[1])


def edit_weights(folder, change):
    """Save the folder's weights again, after `change` has altered their dictionary."""
    from safetensors.torch import load, save_file

    path = folder / "model.safetensors"
    weights = load(path.read_bytes())
    change(weights)
    save_file(weights, path, {"format": "pt"})
    return folder


def edit_json(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def _encoder_tokenizer(*cues):
    """One token for each cue, and for each other ASCII character."""
    from transformers import DebertaV2Tokenizer

    characters = "▁" + string.ascii_letters + string.digits + string.punctuation
    pieces = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", *(f"▁{cue}" for cue in cues), *characters]
    return DebertaV2Tokenizer(vocab=[(piece, -1.0) for piece in pieces], unk_id=3)


def _blank(model):
    """The model with every layer passing its input on unchanged."""
    for name, weight in model.requires_grad_(False).named_parameters():
        weight.fill_(name.lower().endswith("norm.weight"))
    return model


def _embed_cues(encoder, tokenizer, yes, no):
    """Dimensions 0 and 1 are constant; 2 and 3 hold the cue. Each pair sums to 0, as layer norm leaves it."""
    embeddings = encoder.embeddings.word_embeddings.weight
    embeddings[:, 0], embeddings[:, 1] = 1, -1
    for cue, sign in ((yes, 1), (no, -1)):
        token = tokenizer.convert_tokens_to_ids(f"▁{cue}")
        embeddings[token, 2], embeddings[token, 3] = sign, -sign


def _carry_cues(value, output):
    """Adds the cues that a token attends to, however diluted, to that token."""
    value.weight[0, 2] = 1
    output.weight[2, 0], output.weight[3, 0] = 1000, -1000


def _saved(folder, model, tokenizer):
    import transformers

    transformers.utils.logging.disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Path(folder)
