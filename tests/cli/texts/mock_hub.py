"""A stand-in for Hugging Face's hub on loopback, with a second server for its large files.

with MockHub() as hub:
    commit = hub.publish("owner/model", folder)
    os.environ["HF_ENDPOINT"] = hub.url
"""

import hashlib
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def blob_name(name, content):
    if name.endswith(".safetensors"):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


@dataclass
class Request:
    method: str
    path: str
    authorisation: str | None
    is_for_storage: bool


@dataclass
class Reply:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        request = Request(
            self.command, self.path, self.headers["Authorization"], self.server is hub.storage
        )
        hub.requests.append(request)
        reply = hub.answer(request)
        hub.alter(request, reply)
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class MockHub:
    def __init__(self):
        self.requests = []
        self.alter = lambda _request, _reply: None  # may change a reply, or hold it up
        self.token = None  # if set, every model is private
        self.main, self.commits, self.blobs = {}, {}, {}
        self.server, self.storage = self.serve(), self.serve()
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def serve(self):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.hub = self
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in (self.server, self.storage):
            server.shutdown()
            server.server_close()

    def publish(self, model, folder):
        """Makes the folder's files the model's main branch, and returns the commit."""
        paths = [path for path in Path(folder).rglob("*") if path.is_file()]
        files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
        names = {name: blob_name(name, content) for name, content in files.items()}
        self.blobs |= {names[name]: content for name, content in files.items()}
        commit = self.main[model] = hashlib.sha1(repr(sorted(names.items())).encode()).hexdigest()
        self.commits[commit] = names
        return commit

    def downloads(self, name):
        """How many times the content of a file of this name was asked for."""
        asked = [each for each in self.requests if each.method == "GET"]
        return sum(each.path.endswith(f"/{name}") for each in asked if "/blobs/" in each.path)

    def answer(self, request):
        if request.path.startswith("/blobs/"):
            return Reply(200, {}, self.blobs[request.path.split("/")[2]])
        model, _, rest = request.path[1:].partition("/resolve/")
        is_allowed = not self.token or request.authorisation == f"Bearer {self.token}"
        if model not in self.main or not is_allowed:
            return Reply(404 if request.authorisation else 401, {"X-Error-Code": "RepoNotFound"})
        revision, _, name = rest.partition("/")
        commit = self.main[model] if revision == "main" else revision
        if commit not in self.commits:
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        headers = {"X-Repo-Commit": commit}
        if not (blob := self.commits[commit].get(name)):
            return Reply(404, headers | {"X-Error-Code": "EntryNotFound"})
        headers |= {"X-Linked-Etag": f'"{blob}"', "Location": f"/blobs/{blob}/{name}"}
        if not name.endswith(".safetensors"):
            return Reply(307, headers)
        headers["Location"] = f"http://127.0.0.1:{self.storage.server_port}{headers['Location']}"
        return Reply(302, headers | {"X-Linked-Size": len(self.blobs[blob])})
