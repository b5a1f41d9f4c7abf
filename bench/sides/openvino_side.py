"""OpenVINO on the CPU, for encoders: compiled for the batch's shape and for the least latency."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import openvino

from ..work import Encode, Run, Variant
from . import onnx_encoder

VERSION = openvino.__version__


def variants(run: Run) -> Iterator[Variant]:
    assert isinstance(run.work, Encode)
    core = openvino.Core()
    model = core.read_model(onnx_encoder.serialised(run.work.folder, False, set()))
    ids = np.zeros((run.batch, run.work.tokens), np.int32)
    model.reshape(list(ids.shape))
    has_float16 = "FP16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    # Left to itself, it would take bfloat16 where the processor has that.
    for precision in ["f32", "f16"] if has_float16 else ["f32"]:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": precision,
            "INFERENCE_NUM_THREADS": run.side.threads,
            "ENABLE_HYPER_THREADING": True,
        }
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        call = partial(request.infer, [ids], share_inputs=True, share_outputs=True)
        yield Variant(precision, ids, call, lambda outputs: (outputs[0],))
