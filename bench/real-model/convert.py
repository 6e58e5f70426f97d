"""Downloads SmolLM3 or a dense Granite 4 and writes it as a GGUF file: convert.py REPOSITORY FOLDER Q4_0|Q8_0 OUT.gguf

llama.cpp's own converter needs PyTorch. This one knows two architectures.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

repository, folder, quantisation, out = sys.argv[1:]
types = gguf.GGMLQuantizationType
# A Granite whose layers are all attention is served by llama.cpp's plain Granite.
ARCHITECTURES = {
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    "granitemoehybrid": (gguf.MODEL_ARCH.GRANITE, "dbrx"),
}


def tensors(path: Path):
    """Reads safetensors by hand, since NumPy has no bfloat16."""
    raw = np.memmap(path, np.uint8, "r")
    start = 8 + int(raw[:8].view("<u8")[0])
    for name, entry in json.loads(bytes(raw[8:start])).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 is read")
        begin, end = entry["data_offsets"]
        halves = raw[start + begin : start + end].view("<u2")
        weights = (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
        if "shared_mlp.input_linear" in name:
            for part, half in zip(("gate", "up"), np.split(weights, 2)):
                yield name.replace("shared_mlp.input_linear", f"mlp.{part}_proj"), half
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), weights


def interleaved(weights: np.ndarray, heads: int) -> np.ndarray:
    """Transformers rotates the two halves of a head, and llama.cpp rotates neighbouring pairs."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


files = Path(snapshot_download(repository, local_dir=folder, allow_patterns=["*.json", "*.safetensors", "*.jinja"]))
config, tokenizer = (json.loads((files / name).read_text()) for name in ("config.json", "tokenizer.json"))
architecture, splitter = ARCHITECTURES[config["model_type"]]
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(out, gguf.MODEL_ARCH_NAMES[architecture])
writer.add_name(repository)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
if architecture == gguf.MODEL_ARCH.GRANITE:
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])

ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
vocabulary = sorted(ids, key=ids.get)
kinds = {
    token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    for token in tokenizer["added_tokens"]
}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre(splitter)
writer.add_token_list(vocabulary)
writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in vocabulary])
writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template((files / "chat_template.jinja").read_text())

names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
for path in sorted(files.glob("*.safetensors")):
    for name, weights in tensors(path):
        kind = name.split(".")[-2]
        if kind in heads:
            weights = interleaved(weights, heads[kind])
        stored = types.F32 if weights.ndim == 1 else types.Q8_0 if kind == "embed_tokens" else types[quantisation]
        packed = gguf.quants.quantize(weights, stored)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), packed, raw_dtype=stored)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
