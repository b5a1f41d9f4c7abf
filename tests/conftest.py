"""What the tests of both programs share."""

import os
import runpy
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def no_real_hub(tmp_path_factory, monkeypatch):
    """No test sees the user's models or token, and none reaches the hub."""
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path_factory.mktemp("models")))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture(scope="session")
def tiny_encoder():
    """Writes a folder with a model of random weights."""
    return runpy.run_path(str(Path(__file__).parent / "encoder" / "tiny_encoders.py"))["write"]
