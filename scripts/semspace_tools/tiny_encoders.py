"""Writes tests/fixtures/encoders: a tiny random model of each architecture, and what sentence-transformers makes of
some texts with it. Run it with `python -m semspace_tools.tiny_encoders`.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from .harness import ROOT, install_search_peers

FOLDER = ROOT / "tests" / "fixtures" / "encoders"
WORDS = """the a of and is my in not printer paper jam password forgot reset invoice late ship boat sea bread oven bake
judge court rain storm automobile query passage : . , ! ?"""
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
TEXTS = [
    "The printer jams.",
    "  I forgot my PASSWORD!",
    "Crème brûlée, 42 字",
    "a",
    "the ship is in the storm and the rain is in the boat , the judge is in court and the bread is in the oven .",
]
SIZES = {"num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 50, "pad_token_id": 1}
# Each architecture, with its own keys, its pooling, whether it normalizes, and its prompts.
MODELS: dict[str, tuple[dict[str, int], dict[str, Any], bool, dict[str, str]]] = {
    "bert": ({"hidden_size": 24, "intermediate_size": 37}, {"pooling_mode": "mean"}, True, {}),
    "xlm-roberta": ({"hidden_size": 8, "intermediate_size": 16}, {"pooling_mode": "cls"}, False, {}),
    "distilbert": ({"dim": 8, "hidden_dim": 16}, {"pooling_mode": "max"}, False, {}),
    "mpnet": (
        {"hidden_size": 8, "intermediate_size": 16},
        {"pooling_mode": "mean_sqrt_len_tokens", "include_prompt": False},
        False,
        {"query": "query: ", "document": "passage: "},
    ),
}


def tokenizer() -> Any:
    from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = dict.fromkeys([*SPECIAL, *WORDS.split(), *letters, *(f"##{letter}" for letter in letters)])
    own = Tokenizer(models.WordPiece({piece: id for id, piece in enumerate(pieces)}, unk_token="<unk>"))
    own.normalizer = normalizers.BertNormalizer()
    own.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    own.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    own.decoder = decoders.WordPiece()
    return PreTrainedTokenizerFast(
        tokenizer_object=own, cls_token="<s>", pad_token="<pad>", sep_token="</s>", unk_token="<unk>"
    )


def main() -> None:
    install_search_peers()
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.models import Normalize, Pooling, Transformer
    from transformers import AutoConfig, AutoModel

    shutil.rmtree(FOLDER, ignore_errors=True)
    vectors = {}
    for name, (sizes, pooling, normalizes, prompts) in MODELS.items():
        torch.manual_seed(1)
        network = AutoModel.from_config(AutoConfig.for_model(name, vocab_size=len(tokenizer()), **SIZES, **sizes))
        # The usual start has biases of zero and next to no attention, which would hide faults in both.
        for key, weights in network.named_parameters():
            weights.data += torch.randn_like(weights) * (1.0 if "word_embeddings" in key else 0.15)
        with tempfile.TemporaryDirectory() as work:
            network.save_pretrained(work)
            tokenizer().save_pretrained(work)
            modules = [Transformer(work, max_seq_length=48), Pooling(network.config.hidden_size, **pooling)]
        default = "query" if prompts else None
        model = SentenceTransformer(
            modules=modules + [Normalize()] * normalizes, prompts=prompts, default_prompt_name=default, device="cpu"
        )
        model.save(str(FOLDER / name), create_model_card=False)
        vectors[name] = [[round(float(value), 6) for value in model.encode(text)] for text in TEXTS]
    Path(FOLDER / "vectors.json").write_text(json.dumps({"texts": TEXTS, "vectors": vectors}) + "\n")


if __name__ == "__main__":
    main()
