"""llama.cpp on the CPU, for encoders. It uses the installation that has `llama-cli` on the PATH."""

import ctypes
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache, partial
from itertools import product
from pathlib import Path

import gguf
import numpy as np

from .. import bert
from ..work import AbsentError, Encode, Run, Variant
from ..worker import processor_fact

# llama.h's structs change between releases, so this is compiled against the one that is installed.
GLUE = """
#include <llama.h>
#include <stdlib.h>
#include <string.h>

static void quiet(enum ggml_log_level level, const char *text, void *context) {}

struct llama_model *load(const char *path) {
    llama_log_set(quiet, NULL);
    llama_backend_init();
    struct llama_model_params settings = llama_model_default_params();
    settings.n_gpu_layers = 0;
    return llama_model_load_from_file(path, settings);
}

struct llama_context *start(struct llama_model *model, int texts, int tokens, int threads,
                            int flash_attention) {
    struct llama_context_params settings = llama_context_default_params();
    settings.n_ctx = settings.n_batch = settings.n_ubatch = texts * tokens;
    settings.n_seq_max = texts;
    settings.n_threads = settings.n_threads_batch = threads;
    settings.embeddings = settings.kv_unified = true;
    settings.pooling_type = LLAMA_POOLING_TYPE_MEAN;
    settings.flash_attn_type = flash_attention;
    return llama_init_from_model(model, settings);
}

void encode(struct llama_context *context, int step, const llama_token *ids, int texts, int tokens,
            int width, float *out) {
    struct llama_batch batch = llama_batch_init(step * tokens, 0, 1);
    for (int first = 0; first < texts; first += step) {
        const int count = texts - first < step ? texts - first : step;
        batch.n_tokens = count * tokens;
        for (int i = 0; i < batch.n_tokens; i++) {
            batch.token[i] = ids[first * tokens + i];
            batch.pos[i] = i % tokens;
            batch.n_seq_id[i] = batch.logits[i] = 1;
            batch.seq_id[i][0] = i / tokens;
        }
        if (llama_encode(context, batch)) abort();
        for (int i = 0; i < count; i++)
            memcpy(out + (first + i) * width, llama_get_embeddings_seq(context, i), 4 * width);
    }
    llama_batch_free(batch);
}
"""

_program = shutil.which("llama-cli")
if not _program:
    raise AbsentError("llama.cpp's llama-cli is not on the PATH")
_prefix = Path(_program).resolve().parent.parent
_about = subprocess.check_output([_program, "--version"], stderr=subprocess.STDOUT, text=True)
VERSION = _about.partition("version: ")[2].partition("\n")[0]

with tempfile.TemporaryDirectory() as _folder:
    _flags = [f"-I{_prefix}/include", f"-L{_prefix}/lib", f"-Wl,-rpath,{_prefix}/lib"]
    _command = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", *_flags, "-lllama", "-lggml"]
    subprocess.run([*_command, f"-o{_folder}/glue.so"], input=GLUE, text=True, check=True)
    _glue = ctypes.CDLL(f"{_folder}/glue.so")
_glue.load.restype = _glue.start.restype = ctypes.c_void_p
_glue.llama_print_system_info.restype = ctypes.c_char_p
_glue.ggml_backend_load_all()
if "avx2" in processor_fact("flags").split() and b"AVX2 = 1" not in _glue.llama_print_system_info():
    raise AbsentError("this llama.cpp was built without AVX2, so it would be no fair peer")

_contexts = ExitStack()  # those of the last run


def _write(model: bert.Model, precision: str, path: str) -> None:
    file = gguf.GGUFWriter(path, "bert")
    file.add_context_length(len(model.positions))
    file.add_embedding_length(model.width)
    file.add_feed_forward_length(len(model.layers[0].expand[1]))
    file.add_block_count(len(model.layers))
    file.add_head_count(model.heads)
    file.add_layer_norm_eps(model.epsilon)
    file.add_causal_attention(False)
    file.add_tokenizer_model("none")
    file.add_vocab_size(len(model.words))
    file.add_token_type_count(1)
    file.add_tensor("token_embd.weight", model.words.astype(precision))
    file.add_tensor("position_embd.weight", model.positions)
    pairs = {"token_embd_norm": model.embedded}
    for number, layer in enumerate(model.layers):
        pairs |= {
            f"blk.{number}.attn_qkv": layer.project,
            f"blk.{number}.attn_output": layer.merge,
            f"blk.{number}.attn_output_norm": layer.attended,
            f"blk.{number}.ffn_up": layer.expand,
            f"blk.{number}.ffn_down": layer.contract,
            f"blk.{number}.layer_output_norm": layer.finished,
        }
    for name, (weight, bias) in pairs.items():
        file.add_tensor(f"{name}.weight", weight.astype(precision) if weight.ndim > 1 else weight)
        file.add_tensor(f"{name}.bias", bias)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@lru_cache(maxsize=2)
def _model(folder: Path, precision: str) -> ctypes.c_void_p:
    with tempfile.NamedTemporaryFile(suffix=".gguf") as file:
        _write(bert.model(folder), precision, file.name)
        if model := _glue.load(file.name.encode()):
            return ctypes.c_void_p(model)
    raise RuntimeError("llama.cpp cannot load the model")


def variants(run: Run) -> Iterator[Variant]:
    """Its attention spans all the tokens of a call, so smaller calls may be faster."""
    assert isinstance(run.work, Encode)
    _contexts.close()
    tokens, width = run.work.tokens, bert.model(run.work.folder).width
    model = _model(run.work.folder, run.side.precision)
    ids = np.zeros((run.batch, tokens), np.int32)
    vectors = np.zeros((run.batch, width), np.float32)
    steps = {min(run.batch, max(1, most // tokens)) for most in (128, 512)}
    for step, flash in product(sorted(steps), (False, True)):
        context = ctypes.c_void_p(_glue.start(model, step, tokens, run.side.threads, flash))
        if not context:
            raise RuntimeError("llama.cpp cannot make a context")
        _contexts.callback(_glue.llama_free, context)
        call = partial(_glue.encode, context, step, ids.ctypes, *ids.shape, width, vectors.ctypes)
        name = f"{step} texts a call" + ", flash attention" * flash
        yield Variant(name, ids, call, lambda _: (vectors,))
