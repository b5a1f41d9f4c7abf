"""Feed-forward models."""

import os

from numpy.typing import ArrayLike

from ._devices import Report
from ._files._file import AnyFile
from ._native import Handle, model_predict, model_save, model_set_weights, model_snapshot
from ._resource import Resource
from ._snapshot import Saveable, Snapshot
from ._types import Floats, Path


class Model(Saveable):
    """Made by Runtime.model."""

    def __init__(
        self, runtime: Resource, handle: Handle, input_width: int, output_width: int
    ) -> None:
        self._runtime = runtime
        self._handle = handle
        self.input_width = input_width
        self.output_width = output_width

    def __repr__(self) -> str:
        return f"<trivet.Model from {self.input_width} to {self.output_width}>"

    def predict(
        self,
        inputs: ArrayLike | AnyFile,
        out: Floats | None = None,
        pooled: bool = False,
        report: Report | None = None,
    ) -> Floats:
        """A row of outputs for each row of inputs, or one vector for one vector."""
        target = self._runtime._handle if pooled and out is None else out
        return model_predict(self._handle, inputs, target, report, None)

    def set_weights(self, other: "Model") -> None:
        """Copies the weights, scales and biases of a model whose steps are otherwise the same."""
        if not isinstance(other, Model):
            raise TypeError("new weights come from another trivet.Model")
        model_set_weights(self._handle, other._handle)

    def snapshot(self) -> Snapshot:
        """Copies the model's current state."""
        return Snapshot._of(model_snapshot(self._handle))

    def save(self, path: Path) -> None:
        """Writes safetensors. The path keeps its old content until the new is whole."""
        model_save(self._handle, os.fsencode(path))
