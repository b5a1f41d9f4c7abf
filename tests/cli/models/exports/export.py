"""Writes the small models beside this file: `python3 export.py torch`, or another exporter.

These are from PyTorch 2.13, and from scikit-learn 1.9 with skl2onnx 1.20; Keras 3.16 and
tf-keras 2.22 with tf2onnx 1.17; Flax 0.12 with jax2onnx 0.17 (0.20 for the blocks); and
Stable-Baselines3 2.9.
"""

import sys
from pathlib import Path

import numpy as np
import onnx

HERE = Path(__file__).parent


def save(model, name):
    """Without the stack traces, which name the exporting machine's files."""
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    onnx.save(model, HERE / f"{name}.onnx")


def export_torch():
    import torch
    from torch import nn
    from torch.nn import functional

    class Policy(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = nn.Sequential(nn.Linear(12, 8), nn.GELU())
            self.block = nn.Sequential(
                nn.LayerNorm(8), nn.Linear(8, 8, bias=False), nn.GELU("tanh"), nn.Dropout(0.2)
            )
            self.last = nn.Sequential(
                nn.SiLU(), nn.BatchNorm1d(8), nn.LeakyReLU(0.2), nn.Linear(8, 8), nn.ELU()
            )
            self.actor, self.critic = nn.Linear(8, 6), nn.Linear(8, 1)

        def forward(self, x):
            x = self.first(x.view(x.size(0), -1))
            x = self.last(x + self.block(x))
            mean, spread = self.actor(x).chunk(2, dim=-1)
            value = self.critic(functional.relu6(x)).squeeze(-1)
            return torch.log_softmax(2 * mean[:, 1:], -1), spread.clamp(min=0)[:, 0], value

    torch.manual_seed(0)
    policy = Policy().eval()
    for name, tensor in policy.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5 if "var" in name else -1, 1)
    ways = (False, 9, None), (False, 13, None), (False, 17, 1), (False, 20, 3)
    save_torch(policy, "", *ways, (True, 18, None), (True, 23, 1))


def save_torch(module, suffix, *ways):
    import torch

    for dynamo, opset, batch in ways:
        name = f"torch_{'dynamo' if dynamo else 'script'}_{opset}{suffix}"
        torch.onnx.export(
            module,
            (torch.randn(batch or 2, 3, 4),),
            HERE / f"{name}.onnx",
            input_names=["x"],
            dynamic_axes=None if batch else {"x": {0: "batch"}},
            dynamo=dynamo,
            opset_version=opset,
            external_data=False,
        )
        save(onnx.load(HERE / f"{name}.onnx"), name)


def export_torch_blocks():
    import torch
    from torch import nn
    from torch.nn import functional

    class LlamaNorm(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(6))

        def forward(self, x):
            return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))

    class Blocks(nn.Module):
        def __init__(self, norm):
            super().__init__()
            self.first = nn.Sequential(nn.Conv1d(3, 6, 4), nn.SELU(), nn.Flatten(), norm)
            self.gate, self.up, self.down = nn.Linear(6, 5), nn.Linear(6, 5), nn.Linear(5, 4)
            self.shortcut = nn.Linear(12, 4)
            self.register_buffer("allowed", torch.tensor([1, 0, 1, 1]))
            norm.weight.data.uniform_(-1, 1)

        def forward(self, x):
            h = self.first(x)
            h = self.down(functional.silu(self.gate(h)) * self.up(h)) + self.shortcut(x.flatten(1))
            logits = h.masked_fill(self.allowed == 0, -torch.inf)
            spreads = functional.softplus(h), functional.softplus(h, beta=2, threshold=1)
            return logits.softmax(-1), functional.normalize(h), torch.cat(spreads, -1)

    torch.manual_seed(0)
    save_torch(Blocks(LlamaNorm()).eval(), "_blocks", (False, 13, None))
    save_torch(Blocks(nn.RMSNorm(6)).eval(), "_blocks", (True, 18, None), (True, 23, 1))


def export_sklearn():
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x = np.random.default_rng(0).normal(1, 2, (60, 5))
    for name, kind, activation, y, dtype in [
        ("one_target", MLPRegressor, "relu", x[:, 0], "f8"),
        ("two_targets", MLPRegressor, "identity", x[:, :2], "f4"),
        ("two_classes", MLPClassifier, "tanh", x[:, 0] > 1, "f4"),
        ("three_classes", MLPClassifier, "logistic", np.resize(list("abc"), 60), "f4"),
        ("many_labels", MLPClassifier, "relu", x[:, :3] > 1, "f4"),
    ]:
        network = kind(hidden_layer_sizes=(6, 4), activation=activation, random_state=0)
        pipeline = make_pipeline(StandardScaler(), network).fit(x, y)
        save(to_onnx(pipeline, x[:1].astype(dtype)), f"sklearn_{name}")


def export_linear():
    from skl2onnx import to_onnx
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler
    from sklearn.svm import LinearSVC

    x = np.random.default_rng(0).normal(1, 2, (60, 5))
    two, three = x[:, 0] > 1, np.resize(list("abc"), 60)
    for name, parts, y, dtype in [
        ("logistic_two", [MinMaxScaler(), LogisticRegression()], two, "f4"),
        ("logistic_three", [StandardScaler(), Normalizer(), LogisticRegression()], three, "f4"),
        ("one_against_rest", [OneVsRestClassifier(LogisticRegression())], three, "f4"),
        ("svc_two", [LinearSVC()], two, "f4"),
        ("ridge", [StandardScaler(), Ridge()], x[:, :2], "f4"),
        ("ridge_float64", [Normalizer("l1"), Ridge()], x[:, 0], "f8"),
    ]:
        model = make_pipeline(*parts) if len(parts) > 1 else parts[0]
        save(to_onnx(model.fit(x, y), x[:1].astype(dtype)), f"sklearn_{name}")


def keras_model(keras):
    layers = keras.layers
    x = keras.Input((6,))
    y = layers.BatchNormalization()(layers.Dense(8, "silu")(layers.Rescaling(0.5, -1)(x)))
    y = layers.Add()([y, layers.Dense(8, "elu")(layers.LayerNormalization()(y))])
    model = keras.Model(x, layers.Dense(3, "softmax")(layers.LayerNormalization(epsilon=1e-6)(y)))
    random = np.random.default_rng(0)
    for weight in model.weights:
        weight.assign(random.uniform(0.5 if "var" in weight.name else -1, 1, weight.shape))
    model(np.zeros((2, 6), "f4"))
    return model


def export_keras():
    """On the backend in KERAS_BACKEND: tensorflow or jax."""
    import keras

    name = f"keras3_{keras.backend.backend()}"
    keras_model(keras).export(str(HERE / f"{name}.onnx"), format="onnx")
    save(onnx.load(HERE / f"{name}.onnx"), name)


def export_keras_blocks():
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    x = keras.Input((3, 2))
    h = layers.RMSNormalization()(layers.Flatten()(layers.Conv1D(5, 3, activation="selu")(x)))
    unit = layers.UnitNormalization()(h)
    h = layers.Average()([layers.Dense(4, "softplus")(h), layers.Dense(4)(unit)])
    logits = keras.ops.where(np.arange(9) != 1, layers.Concatenate()([h, unit]), -np.inf)
    model = keras.Model(x, layers.Softmax()(logits))
    model(np.zeros((2, 3, 2), "f4"))
    name = f"keras3_{keras.backend.backend()}_blocks"
    model.export(str(HERE / f"{name}.onnx"), format="onnx")
    save(onnx.load(HERE / f"{name}.onnx"), name)


def export_keras2():
    import tensorflow as tf
    import tf2onnx
    import tf_keras

    call = tf.function(keras_model(tf_keras))
    save(tf2onnx.convert.from_function(call, [tf.TensorSpec((None, 6), name="x")])[0], "keras2")


def export_flax():
    from flax import nnx
    from jax2onnx import to_onnx

    drawn = {"rngs": nnx.Rngs(0), "bias_init": nnx.initializers.normal(1)}
    norm = nnx.LayerNorm(8, scale_init=drawn["bias_init"], **drawn)
    first, last = nnx.Linear(6, 8, **drawn), nnx.Linear(8, 3, **drawn)
    layers = first, nnx.elu, norm, nnx.leaky_relu, nnx.softmax, last, nnx.log_softmax
    save(to_onnx(nnx.Sequential(*layers), [("batch", 6)]), "flax")


def export_flax_blocks():
    from flax import nnx
    from jax2onnx import to_onnx

    rngs = nnx.Rngs(0)
    main, shortcut = nnx.Linear(6, 4, rngs=rngs), nnx.Linear(6, 4, rngs=rngs)
    norm = nnx.RMSNorm(4, scale_init=nnx.initializers.normal(1), rngs=rngs)

    def block(x):
        return nnx.softplus(norm(nnx.selu(main(x))) + shortcut(x))

    save(to_onnx(block, [("batch", 6)]), "flax_blocks")


def export_baselines():
    import torch
    from stable_baselines3 import PPO, SAC

    class Actions(torch.nn.Module):
        def __init__(self, policy):
            super().__init__()
            self.policy = policy

        def forward(self, x):
            return self.policy._predict(x, deterministic=True)

    for kind in (PPO, SAC):
        name = f"baselines_{kind.__name__.lower()}"
        policy = kind("MlpPolicy", "Pendulum-v1", seed=0, policy_kwargs={"net_arch": [8]}).policy
        axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
        path = HERE / f"{name}.onnx"
        torch.onnx.export(Actions(policy), (torch.ones(1, 3),), path, dynamo=False, **axes)
        save(onnx.load(path), name)


globals()[f"export_{sys.argv[1]}"]()
