import os
import shutil

import pytest
from mock_hub import MockHub

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def model(trivet, tiny_encoder):
    """The folder "model", which takes 32 tokens and gives 32 numbers."""
    return tiny_encoder(trivet.folder / "model")


@pytest.fixture
def hub(model, monkeypatch):
    """Serves `model` as "tiny/model" and as the default encoder, to an empty cache."""
    with MockHub() as server:
        server.publish("tiny/model", model)
        server.publish(DEFAULT, model)
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield server


@pytest.fixture
def forget_models():
    return lambda: shutil.rmtree(os.environ["HF_HOME"])
