"""Finds a model's folder: on disk, in Hugging Face's cache, or on the hub.

huggingface_hub keeps the cache, shows progress and reads the HF_ variables. It is slow to import,
so the functions that need it import it.
"""

import hashlib
import os
import pathlib
import re
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from .. import _native
from .._errors import Error, FileError, FormatError, NotFoundError, UnsupportedError, warn
from .._types import Path

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_MODULES = "modules.json"
_WEIGHTS = "model.safetensors"
_NEEDED = {"config.json", "tokenizer.json", _WEIGHTS}


def locate(source: Path, check: Callable[[str], None]) -> tuple[str, str]:
    """Returns the model's folder, and a name that finds it again from any working directory.

    Before weights are fetched, `check` gets a folder with the small files, and may raise.
    """
    name = os.fsdecode(source)
    if os.path.isdir(name):
        return name, os.path.realpath(name)
    if not (isinstance(source, str) and _HUB_NAME.fullmatch(name)):
        example = f", nor a hub name, which is OWNER/MODEL as in {_native.default_encoder}"
        raise FileError(f"{name}: not a folder" + example * isinstance(source, str))
    folder, unknown = None, set[str]()
    try:
        folder, unknown = _cached(name)
        return (folder if folder and not unknown else _fetch(name, folder, check)), name
    except Error:
        raise
    except Exception as error:  # its HTTP client's errors have no other base in common
        failure = _translated(name, error)
        # Old clients keep no record of the files that a model lacks. A copy that has its list of
        # modules was fetched as a sentence encoder, and not as the transformer alone.
        if not (folder and all(_has(folder, file) for file in {_MODULES, *_NEEDED})):
            raise failure from error
    warn(f"{failure}; taking it to have no {', '.join(sorted(unknown))}")
    return folder, name


def _has(folder: str, file: str) -> bool:
    return os.path.isfile(os.path.join(folder, file))


def _cached(name: str) -> tuple[str | None, set[str]]:
    """The model's folder in the cache, and the files of which only the hub can tell."""
    import huggingface_hub as hub

    folder, unknown = None, set()
    for file in _native.encoder_file_names():
        path = hub.try_to_load_from_cache(name, file)
        if path is None:
            unknown.add(file)
        elif isinstance(path, str):
            folder = path.removesuffix(os.sep + file)
    # A recent `hf download` records which files a model has, and not which it lacks.
    if folder and unknown and hasattr(hub, "get_cached_repo_tree"):
        with suppress(hub.errors.CachedRepoTreeNotFoundError):
            unknown &= {entry.path for entry in hub.get_cached_repo_tree(name)}
    return folder, unknown


def _fetch(name: str, folder: str | None, check: Callable[[str], None]) -> str:
    """Fetches the files that the cache lacks, all from one commit. Returns their folder."""
    import huggingface_hub as hub

    if folder and not _has(folder, _WEIGHTS):
        folder = None  # only cached weights hold the commit, so that vectors do not change unasked
    # The list of modules vouches for the other small files, so it follows them.
    files = sorted(_native.encoder_file_names(), key=lambda file: file in (_MODULES, _WEIGHTS))
    for file in files:
        if folder and _has(folder, file):
            continue
        # The first request is for the main branch, which records its commit in the cache.
        commit = os.path.basename(folder) if folder else None
        digest = _digest(name, file, commit)
        if digest is not None:
            if folder and file == _WEIGHTS:
                check(folder)
            path = hub.hf_hub_download(name, file, revision=commit)
            _keep_if_sound(path, digest, f"{name}: {file}")
            folder = path.removesuffix(os.sep + file)
        elif not folder:
            raise _not_found(name)
        elif file in _NEEDED:
            raise _lacks(name, file)
        else:
            _mark_absent(folder, file)
    assert folder
    return folder


def _digest(name: str, file: str, commit: str | None) -> str | None:
    """The file's hash, or None if the model lacks it. With no network, this fails at once."""
    import huggingface_hub as hub

    url = hub.hf_hub_url(name, file, revision=commit)
    try:
        return str(hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT).etag)
    except (hub.errors.RepositoryNotFoundError, hub.errors.RevisionNotFoundError):
        raise
    except hub.errors.HfHubHTTPError as error:
        if error.response.status_code != HTTPStatus.NOT_FOUND:
            raise
    return None


def _mark_absent(folder: str, file: str) -> None:
    """huggingface_hub leaves this mark only if the 404 has headers that mirrors omit."""
    snapshot = pathlib.Path(folder)
    mark = snapshot.parents[1] / ".no_exist" / snapshot.name / file
    with suppress(OSError):  # a cache may be read-only
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def _hash(path: str, algorithm: str, prefix: bytes) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, prefix)).hexdigest()


def _matches(path: str, digest: str) -> bool:
    """The hub gives a large file's SHA-256, and git's hash of any other."""
    as_blob = b"blob %d\0" % os.path.getsize(path)
    ways = [("sha256", b""), ("sha256", as_blob)] if len(digest) == 64 else [("sha1", as_blob)]
    return any(_hash(path, *way) == digest for way in ways)


def _keep_if_sound(path: str, digest: str, place: str) -> None:
    """huggingface_hub checks only a download's size. A file stays only if it passes this."""
    try:
        if not _matches(path, digest):
            raise FormatError(f"{place}: the download does not have the hash that the hub gave")
    except BaseException:
        for file in (path, os.path.realpath(path)):
            with suppress(FileNotFoundError):
                os.unlink(file)
        raise


def _not_found(name: str) -> Error:
    from huggingface_hub.constants import ENDPOINT

    return NotFoundError(
        f"{name}: not a folder, nor a model with a config.json at {ENDPOINT} "
        "(a private one needs HF_TOKEN)"
    )


def _lacks(name: str, file: str) -> Error:
    advice = (
        "weights in ONNX, in PyTorch's .bin or in several files are not read"
        if file == _WEIGHTS
        else "sentence-transformers writes one when it saves a model to a folder"
    )
    return UnsupportedError(f"{name}: has no {file}; {advice}")


def _translated(name: str, error: Exception) -> Error:
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return FileError(f"{name}: the model is gated: accept its terms, and set HF_TOKEN")
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return _not_found(name)
    if isinstance(error, errors.OfflineModeIsEnabled):
        cause = "HF_HUB_OFFLINE forbids fetching it"
    else:
        cause = f"fetching it from {constants.ENDPOINT} failed: {error}"
    return FileError(f"{name}: not a folder, nor whole in {constants.HF_HUB_CACHE}, and {cause}")
