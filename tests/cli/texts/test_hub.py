"""Fetching a model by its hub name, from a stand-in for the hub."""

import os
import pty
import resource
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
from mock_hub import blob_name

EMBED = "embed t.jsonl --encoder tiny/model"
WEIGHTS = "model.safetensors"
PROMPTS = "config_sentence_transformers.json"


@pytest.fixture
def due(trivet, hub):
    """What the model's own folder gives."""
    trivet.write("t.jsonl", [{"text": "hello world"}])
    output = trivet.ok("embed t.jsonl --encoder model").stdout
    assert not hub.requests
    return output


@pytest.fixture
def entry():
    return Path(os.environ["HF_HOME"], "hub", "models--tiny--model")


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def altering(name, method, change):
    def alter(request, reply):
        if request.path.endswith(f"/{name}") and request.method == method:
            change(reply)

    return alter


def test_a_model_is_fetched_once_into_the_hubs_layout(trivet, hub, model, due, entry):
    (model / PROMPTS).unlink()
    commit = hub.publish("tiny/model", model)
    first = trivet.ok(EMBED)
    assert first.stdout == due
    assert first.stderr.count("fetching tiny/model") == 1
    assert "\r" not in first.stderr
    assert (entry / "refs/main").read_text() == commit
    assert files_in(entry / ".no_exist" / commit) == {PROMPTS: b""}
    assert files_in(entry / "snapshots" / commit) == files_in(model)
    for name, content in files_in(model).items():
        blob = blob_name(name, content)
        link = (entry / "snapshots" / commit / name).readlink()
        assert str(link) == "../" * (2 + name.count("/")) + f"blobs/{blob}"
        assert (entry.parent / ".locks" / entry.name / f"{blob}.lock").exists()
    hub.requests.clear()
    again = trivet.ok(EMBED)
    assert (again.stdout, hub.requests) == (due, [])
    assert "fetching" not in again.stderr


def test_a_mirror_may_serve_files_directly_and_give_no_error_codes(trivet, hub, model, due):
    def alter(_request, reply):
        if blob := reply.headers.pop("X-Linked-Etag", None):
            reply.status, reply.body = 200, hub.blobs[blob.strip('"')]
            reply.headers = {"etag": f"W/{blob}", "x-repo-commit": reply.headers["X-Repo-Commit"]}
        else:
            reply.headers = {}

    (model / PROMPTS).unlink()
    hub.publish("tiny/model", model)
    hub.alter = alter
    assert trivet.ok(EMBED).stdout == due
    hub.requests.clear()
    assert (trivet.ok(EMBED).stdout, hub.requests) == (due, [])


def test_a_renamed_model_is_followed(trivet, hub, due):
    def alter(request, reply):
        if request.path.startswith("/old/"):
            reply.status, reply.headers = 307, {"Location": request.path.replace("old", "tiny")}

    hub.alter = alter
    assert trivet.ok("embed t.jsonl --encoder old/model").stdout == due


def test_all_files_come_from_one_commit(trivet, hub, due, tiny_encoder):
    later = tiny_encoder(trivet.folder / "later", seed=1)
    hub.alter = lambda *_: hub.publish("tiny/model", later)
    assert trivet.ok(EMBED).stdout == due
    assert trivet.ok("embed t.jsonl --encoder later").stdout != due


def copy_without_notes(model, entry, commit, *left_out):
    """As huggingface_hub leaves a snapshot, on a file system without links."""
    shutil.copytree(model, entry / "snapshots" / commit, ignore=shutil.ignore_patterns(*left_out))
    (entry / "refs").mkdir()
    (entry / "refs/main").write_text(commit)


def test_a_listing_shows_that_a_copy_is_whole(trivet, hub, model, due, entry):
    copy_without_notes(model, entry, "a" * 40, PROMPTS)
    (entry / "trees").mkdir()
    listing = {name: {} for name in files_in(model) if name != PROMPTS}
    trivet.write(entry / "trees" / f"{'a' * 40}.json", [{"format_version": 1, "files": listing}])
    assert (trivet.ok(EMBED).stdout, hub.requests) == (due, [])


def test_a_copy_without_notes_serves_offline(trivet, model, due, entry, monkeypatch):
    copy_without_notes(model, entry, "a" * 40, PROMPTS)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert trivet.ok(EMBED).stdout == due


def test_a_transformers_own_files_are_completed_from_their_commit(
    trivet, hub, due, entry, tiny_encoder, monkeypatch
):
    pooled = tiny_encoder(trivet.folder / "pooled", pooling="cls")
    copy_without_notes(pooled, entry, hub.publish("tiny/model", pooled), "modules.json", "1_*")
    hub.publish("tiny/model", trivet.folder / "model")
    with monkeypatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "yes")
        trivet.refuses(EMBED, "1_Pooling/config.json", "HF_HUB_OFFLINE")
    assert trivet.ok(EMBED).stdout == trivet.ok("embed t.jsonl --encoder pooled").stdout != due
    assert not hub.downloads(WEIGHTS)


def test_a_copy_that_was_half_completed_is_not_used(trivet, hub, model, due, entry):
    length = "sentence_bert_config.json"
    copy_without_notes(model, entry, hub.main["tiny/model"], "modules.json", length)
    hub.alter = altering(length, "HEAD", lambda reply: vars(reply).update(status=503, headers={}))
    trivet.refuses(EMBED, length, "503")
    hub.alter = lambda *_: None
    assert trivet.ok(EMBED).stdout == due


def test_a_deleted_blob_is_fetched_again(trivet, hub, due, entry):
    trivet.ok(EMBED)
    next(entry.glob(f"snapshots/*/{WEIGHTS}")).resolve().unlink()
    assert trivet.ok(EMBED).stdout == due
    assert (hub.downloads(WEIGHTS), hub.downloads("tokenizer.json")) == (2, 1)


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({"HF_HUB_CACHE": "~/a", "HF_HOME": "b", "XDG_CACHE_HOME": "c"}, "home/a"),
        ({"HF_HUB_CACHE": "", "HF_HOME": "b b", "XDG_CACHE_HOME": "c"}, "b b/hub"),
        ({"XDG_CACHE_HOME": "c"}, "c/huggingface/hub"),
        ({}, "home/.cache/huggingface/hub"),
    ],
)
def test_where_the_cache_is(trivet, hub, due, variables, folder):
    kept = {key: os.environ[key] for key in os.environ.keys() - {"HF_HOME", "XDG_CACHE_HOME"}}
    own = {"HOME": str(trivet.folder / "home"), "HF_ENDPOINT": f"{hub.url}/"}
    assert trivet.ok(EMBED, env=kept | own | variables).stdout == due
    assert (trivet.folder / folder / "models--tiny--model/refs/main").exists()


@pytest.mark.parametrize("place", ["variable", "file"])
def test_the_token_goes_to_the_hub_alone(trivet, hub, due, monkeypatch, place):
    hub.token = "hf_secret"
    trivet.refuses(EMBED, "tiny/model", "401", "HF_TOKEN")
    Path(os.environ["HF_HOME"], "token").write_text("hf_secret\r\n" if place == "file" else "old")
    if place == "variable":
        monkeypatch.setenv("HF_TOKEN", " hf_secret\n")
    hub.requests.clear()
    result = trivet.ok(EMBED, "--verbose")
    assert result.stdout == due
    assert "secret" not in result.stderr
    assert {(each.is_for_storage, each.authorisation) for each in hub.requests} == {
        (False, "Bearer hf_secret"),
        (True, None),
    }


@pytest.mark.parametrize(
    ("status", "code", "phrase"),
    [
        (401, None, "your token gives no access"),
        (403, "GatedRepo", "accept its terms"),
        (404, "RepoNotFound", "neither a folder nor a model"),
        (429, None, "try again later"),
        (503, None, "try again later"),
    ],
)
@pytest.mark.usefixtures("due")
def test_a_refusal_is_explained_without_the_token(trivet, hub, monkeypatch, status, code, phrase):
    def alter(request, reply):
        reply.status, reply.headers = status, {"X-Error-Message": request.authorisation}
        reply.headers |= {"X-Error-Code": code} if code else {}

    hub.alter = alter
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    result = trivet.run(EMBED)
    assert result.returncode == 1
    assert all(each in result.stderr for each in ["tiny/model", str(status), phrase])
    assert "secret" not in result.stderr
    assert not any(Path(os.environ["HF_HOME"]).iterdir())


@pytest.mark.usefixtures("due")
def test_no_network(trivet, hub, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("HF_ENDPOINT", f"http://{host}")
        trivet.refuses(EMBED, "not in the cache", f"connection to http://{host} failed")
    monkeypatch.setenv("HF_ENDPOINT", hub.url.removeprefix("http://"))
    trivet.refuses(EMBED, "HF_ENDPOINT must begin with https://")
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HUB_OFFLINE", "True")
    trivet.refuses(EMBED, "not in the cache", "HF_HUB_OFFLINE")
    assert not hub.requests


@pytest.mark.parametrize(
    "name", ["modle", "./tiny/model", "a/b/c", "tiny/../model", "a--b/c", "a/b?c", "t.jsonl"]
)
@pytest.mark.usefixtures("due")
def test_a_mistyped_folder_is_not_sent_to_the_hub(trivet, hub, name):
    trivet.refuses(
        f"embed t.jsonl --encoder {name}", f"{name}: is not a model's folder", "OWNER/MODEL"
    )
    assert not hub.requests


@pytest.mark.parametrize("name", [WEIGHTS, "tokenizer.json"])
@pytest.mark.usefixtures("due")
def test_a_model_that_lacks_a_needed_file(trivet, hub, model, name):
    (model / name).unlink()
    hub.publish("tiny/model", model)
    trivet.refuses(EMBED, f"tiny/model: has no {name}")
    assert not hub.downloads(WEIGHTS)


@pytest.mark.usefixtures("due")
def test_the_weights_of_an_unsupported_model_are_not_fetched(trivet, hub, model):
    config = model / "config.json"
    config.write_text(config.read_text().replace('"bert"', '"llama"'))
    hub.publish("tiny/model", model)
    trivet.refuses(EMBED, "config.json", "llama")
    assert not hub.downloads(WEIGHTS)


def flip_a_bit(reply):
    if reply.body:
        reply.body = bytes([reply.body[0] ^ 1]) + reply.body[1:]


def cut_off(reply):
    reply.headers["Content-Length"] = len(reply.body)
    reply.body = reply.body[:100]


def add_bytes(reply):
    reply.body *= 2


@pytest.mark.parametrize("name", [WEIGHTS, "tokenizer.json"])
@pytest.mark.parametrize(
    ("change", "phrase"), [(flip_a_bit, "hash"), (add_bytes, "hash"), (cut_off, "connection")]
)
def test_a_damaged_download_is_never_kept(trivet, hub, due, entry, name, change, phrase):
    hub.alter = altering(name, "GET", change)
    trivet.refuses(EMBED, f"cannot fetch {name}", phrase)
    assert all(hub.blobs[blob] == content for blob, content in files_in(entry / "blobs").items())
    assert not list(entry.glob(f"snapshots/*/{name}"))
    hub.alter = lambda *_: None
    assert trivet.ok(EMBED).stdout == due


@pytest.mark.parametrize(
    ("name", "header", "value", "phrase"),
    [
        ("config.json", "X-Repo-Commit", "../../../escaped", "no commit"),
        ("config.json", "X-Linked-Etag", '"../../../escaped"', "no hash"),
        (WEIGHTS, "X-Linked-Etag", "a" * 40 + "/../../../../escaped", "no hash"),
        (WEIGHTS, "X-Repo-Commit", "b" * 40, "another commit"),
    ],
)
@pytest.mark.usefixtures("due")
def test_a_header_that_is_no_hash_names_no_file(trivet, hub, name, header, value, phrase):
    hub.alter = altering(name, "HEAD", lambda reply: reply.headers.update({header: value}))
    trivet.refuses(EMBED, phrase)
    assert not list(Path(os.environ["HF_HOME"]).rglob("escaped*"))


def test_a_write_that_fails_leaves_no_part(trivet, hub, model, due, entry):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, [(model / WEIGHTS).stat().st_size // 2] * 2)

    trivet.refuses(EMBED, "cannot write: File too large", "HF_HOME", preexec_fn=limit_files)
    assert all(hub.blobs[blob] == content for blob, content in files_in(entry / "blobs").items())
    assert trivet.ok(EMBED).stdout == due


def start(trivet, stderr=subprocess.PIPE):
    return subprocess.Popen(trivet.command(EMBED), stdout=subprocess.PIPE, stderr=stderr)


def hold_weights(hub):
    asked, released = threading.Event(), threading.Event()
    hub.alter = altering(WEIGHTS, "GET", lambda _: (asked.set(), released.wait(60)))
    return asked, released


def test_two_processes_share_one_download(trivet, hub, due):
    asked, released = hold_weights(hub)
    with start(trivet) as first:
        assert asked.wait(60)
        with start(trivet) as second:
            said = second.stderr.readline()
            released.set()
            assert first.communicate()[0] == second.communicate()[0] == due
    assert b"waiting for another process" in said
    assert hub.downloads(WEIGHTS) == 1


def test_a_killed_download_does_not_hold_up_the_next(trivet, hub, due, entry):
    asked, released = hold_weights(hub)
    with start(trivet) as killed:
        assert asked.wait(60)
        killed.kill()
    released.set()
    assert not list(entry.glob(f"snapshots/*/{WEIGHTS}"))
    assert trivet.ok(EMBED).stdout == due


def test_a_terminal_shows_progress(trivet, hub, due):
    hub.alter = altering(WEIGHTS, "GET", lambda _: time.sleep(0.3))
    screen, terminal = pty.openpty()
    with start(trivet, terminal) as process:
        assert process.communicate()[0] == due
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert f"\r\033[K{WEIGHTS}: 0.0 of 0.1 MB" in shown
