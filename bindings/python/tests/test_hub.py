"""Fetching encoders by name. huggingface_hub reads the environment once, so each has a process."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tiny_encoders
from mock_hub import MockHub

NAME = "owner/tiny"
SCRIPT = """
import sys, trivet
try:
    print(trivet.Runtime("cpu").encoder(sys.argv[1]).fingerprint)
except trivet.Error as error:
    print(f"{type(error).__name__}: {error}")
"""


@pytest.fixture
def model(tiny, tmp_path):
    """Like many on the hub, it lacks a file."""
    folder = shutil.copytree(tiny, tmp_path / "model")
    (folder / "config_sentence_transformers.json").unlink()
    return folder


@pytest.fixture
def fingerprint(rt, model):
    return str(rt.encoder(model).fingerprint)


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    with MockHub() as mock:
        mock.publish(NAME, model)
        monkeypatch.setenv("HF_ENDPOINT", mock.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE")
        yield mock


def entry():
    return Path(os.environ["HF_HOME"], "hub/models--owner--tiny")


def run(name=NAME, **variables):
    command = [sys.executable, "-c", SCRIPT, name]
    environment = os.environ | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def load(name=NAME, **variables):
    """Returns the encoder's fingerprint, or the failure."""
    return run(name, **variables).stdout.strip()


def embed():
    command = [os.environ["TRIVET"], "embed", "--backend=cpu", f"--encoder={NAME}", "-"]
    subprocess.run(command, input=b'{"text":"hello"}', capture_output=True, check=True)


def test_a_model_is_fetched_once(hub, fingerprint):
    done = run(TQDM_POSITION="-1")  # shows progress though this is no terminal
    assert done.stdout.strip() == fingerprint
    assert "model.safetensors" in done.stderr
    assert (entry() / "refs/main").read_text() == hub.main[NAME]
    hub.requests.clear()
    assert load() == load(HF_HUB_OFFLINE="1") == fingerprint
    embed()
    assert not hub.requests


def test_a_mirror_need_not_say_what_is_missing(hub, fingerprint):
    hub.alter = lambda _, reply: reply.status == 404 and reply.headers.clear()
    assert load() == fingerprint
    hub.requests.clear()
    assert (load(), hub.requests) == (fingerprint, [])
    assert load("modles/tiny", HF_TOKEN="hf_any").startswith("NotFoundError")


def test_what_the_program_fetched_is_used(hub, fingerprint):
    embed()
    hub.requests.clear()
    assert (load(), hub.requests) == (fingerprint, [])


def test_what_other_clients_fetched_is_used(hub, model, fingerprint):
    commit = hub.main[NAME]
    snapshot = shutil.copytree(model, entry() / "snapshots" / commit)
    (entry() / "refs").mkdir()
    (entry() / "refs/main").write_text(commit)
    done = run(HF_HUB_OFFLINE="1")
    assert done.stdout.strip() == fingerprint
    assert "taking it to have no config_sentence_transformers.json" in done.stderr
    # The transformer alone would be pooled wrongly.
    (snapshot / "modules.json").unlink()
    assert load(HF_HUB_OFFLINE="1").startswith("FileError")
    # Nor does a fetch that breaks off leave a copy that passes for whole.
    (snapshot / "sentence_bert_config.json").unlink()

    def break_off(request, reply):
        if request.path.endswith("/sentence_bert_config.json"):
            reply.status = 403

    hub.alter = break_off
    assert load().startswith("FileError")
    hub.alter = lambda *_: None
    # The rest comes from the commit of the cached weights.
    hub.publish(NAME, tiny_encoders.write(model.with_name("newer"), seed=1))
    assert (load(), hub.downloads("model.safetensors")) == (fingerprint, 0)


def test_a_cached_list_of_files_tells_which_are_absent(hub, model, fingerprint):
    commit = hub.main[NAME]
    shutil.copytree(model, entry() / "snapshots" / commit)
    files = {name: {"size": 1, "blob_id": blob} for name, blob in hub.commits[commit].items()}
    listing = json.dumps({"format_version": 1, "files": files})
    for name, content in (("refs/main", commit), (f"trees/{commit}.json", listing)):
        (entry() / name).parent.mkdir()
        (entry() / name).write_text(content)
    assert (load(), hub.requests) == (fingerprint, [])


@pytest.mark.parametrize("file", ["tokenizer.json", "model.safetensors"])
def test_a_download_with_the_wrong_hash_is_not_kept(hub, fingerprint, file):
    blob = hub.commits[hub.main[NAME]][file]
    sound = hub.blobs[blob]
    hub.blobs[blob] = sound[:-1] + b" "
    assert load().startswith(f"FormatError: {NAME}: {file}: the download does not have the hash")
    assert not [path for path in entry().rglob("*") if path.name in (blob, file)]
    hub.blobs[blob] = sound
    assert load() == fingerprint


def test_a_private_model_needs_the_token(hub, fingerprint):
    hub.token = "hf_secret"
    failure = load(HF_TOKEN="hf_wrong")
    assert failure.startswith("NotFoundError")
    assert "hf_wrong" not in failure
    assert load(HF_TOKEN=hub.token) == fingerprint
    assert not any(each.authorisation for each in hub.requests if each.is_for_storage)


def test_a_missing_model_is_named(hub):
    assert load("modles/tiny").startswith(
        f"NotFoundError: modles/tiny: not a folder, nor a model with a config.json at {hub.url}"
    )


def test_offline_asks_nothing(hub):
    failure = load(HF_HUB_OFFLINE="1")
    assert failure.startswith(f"FileError: {NAME}: ")
    assert ("HF_HUB_OFFLINE" in failure, hub.requests) == (True, [])


def test_a_hub_that_is_down_is_named(hub):
    with MockHub() as stopped:
        pass
    failure = load(HF_ENDPOINT=stopped.url)
    assert failure.startswith(f"FileError: {NAME}: ")
    assert f"fetching it from {stopped.url} failed" in failure


def test_an_unsupported_model_is_refused_before_its_weights(hub, model):
    config = json.loads((model / "config.json").read_text()) | {"model_type": "t5"}
    (model / "config.json").write_text(json.dumps(config))
    hub.publish(NAME, model)
    assert load().startswith("UnsupportedError")
    assert not hub.downloads("model.safetensors")


@pytest.mark.parametrize(
    ("file", "advice"), [("model.safetensors", "ONNX"), ("tokenizer.json", "saves a model")]
)
def test_a_model_that_lacks_a_needed_file_is_unsupported(hub, model, file, advice):
    (model / file).unlink()
    hub.publish(NAME, model)
    failure = load()
    assert failure.startswith(f"UnsupportedError: {NAME}: has no {file}; ")
    assert advice in failure
