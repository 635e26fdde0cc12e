"""Install what `make oracle` needs under .tools: llama.cpp's server, and a small chat model in its file format.

Whatever is there already is kept. The Makefile names this script's packages, which the project does not depend on.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (importing it teaches numpy the weights' type, bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
SERVER_PREFIX = TOOLS / "llama"
MODEL_FILE = TOOLS / "smollm2.gguf"
MODEL_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL_PARTS = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def install_server() -> None:
    if shutil.which("llama-server") or (SERVER_PREFIX / "bin" / "llama-server").exists():
        return
    if not shutil.which("micromamba"):
        sys.exit(
            "The oracle needs llama.cpp's server, and neither llama-server nor micromamba is on PATH.\n"
            "Install llama.cpp (https://github.com/ggml-org/llama.cpp), or micromamba to have it installed for you."
        )
    print(f"Installing llama.cpp in {SERVER_PREFIX} (about 1 GB)", file=sys.stderr)
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(SERVER_PREFIX)]
    if subprocess.run([*create, "--override-channels", "--channel", "conda-forge", "llama.cpp=*=cpu*"]).returncode:
        sys.exit("micromamba could not install llama.cpp. Put a llama-server on PATH instead.")


def install_model() -> None:
    if MODEL_FILE.exists():
        return
    print(f"Converting {MODEL_REPOSITORY} to {MODEL_FILE} (270 MB)", file=sys.stderr)
    with TemporaryDirectory(dir=TOOLS) as scratch:  # an interrupted run leaves no half-written model
        folder = Path(snapshot_download(MODEL_REPOSITORY, allow_patterns=MODEL_PARTS, local_dir=scratch))
        convert(folder, folder / MODEL_FILE.name)
        (folder / MODEL_FILE.name).replace(MODEL_FILE)


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, arch="llama")
    _add_shape(writer, config)
    _add_vocabulary(writer, folder)
    _add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    setters = {
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "max_position_embeddings": writer.add_context_length,
        "num_attention_heads": writer.add_head_count,
        "num_hidden_layers": writer.add_block_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
    }
    for key, add in setters.items():
        add(config[key])


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = {token["id"]: gguf.TokenType.CONTROL for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([texts[number] for number in range(len(texts))])
    writer.add_token_types([kinds.get(number, gguf.TokenType.NORMAL) for number in range(len(texts))])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)  # with the chat template


def _add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_rows = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in load_file(folder / "model.safetensors").items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = tensor[_rotary_order(len(tensor), head_rows)]
        precision = np.float32 if tensor.ndim == 1 else np.float16
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", tensor.astype(precision))


def _rotary_order(rows: int, head_rows: int) -> list[int]:
    """The published model rotates a row with the one half a head below it; llama.cpp wants the two side by side."""
    half = head_rows // 2
    return [row for first in range(rows) if first % head_rows < half for row in (first, first + half)]


if __name__ == "__main__":
    install_server()
    install_model()
