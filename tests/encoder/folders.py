"""Changes a tiny encoder's files, and loads them through the program `show`."""

import json
import os
import subprocess
from pathlib import Path

from safetensors.numpy import load_file
from tiny_encoders import save_tensors

PRECISIONS = ["int16", "int8"]
ROLES = ["plain", "query", "document"]
TEXT = "Hello world, I want a refund"


def run(folder, texts, precision="int16", role="plain"):
    program = Path(os.environ["TRIVET_BUILD"]) / "tests/encoder/show"
    numbers = [str(PRECISIONS.index(precision)), str(ROLES.index(role))]
    return subprocess.run(
        [program, folder, *numbers, *texts], capture_output=True, text=True, timeout=60, check=False
    )


def encode(folder, texts, **options):
    done = run(folder, texts, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def answer(folder, text=TEXT, **options):
    return encode(folder, [text], **options)[0]


def assert_refused(folder, status, name, *phrases):
    done = run(folder, [])
    assert done.returncode == 3, done.stderr
    assert done.stdout.startswith(f"{status} {folder / name}: "), done.stdout
    for phrase in phrases:
        assert phrase in done.stdout


def read(folder, name):
    return json.loads((folder / name).read_text())


def replace(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(content))


def update(folder, name, **members):
    replace(folder, name, read(folder, name) | members)


def tensors_of(folder):
    return load_file(folder / "model.safetensors")


def set_tensors(folder, tensors):
    save_tensors(folder / "model.safetensors", tensors)
