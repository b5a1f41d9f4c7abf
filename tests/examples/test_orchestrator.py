"""The example daemon, over loopback."""

import base64
import http.client
import json
import os
import resource
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

PROGRAM = os.environ.get("TRIVET_TEST_ORCHESTRATOR") or os.path.join(
    os.environ["TRIVET_BUILD"], "examples/orchestrator/orchestrator"
)
pytestmark = pytest.mark.skipif(
    not os.path.exists(PROGRAM) and not os.environ.get("TRIVET_TEST_NO_SKIP"),
    reason="the orchestrator needs libevent",
)
TASK = {"embedding": [1, 0, 0], "features": [0.5, 0.25]}


class Daemon:
    def __init__(self, *options):
        command = [PROGRAM, "--port=0", "--backend=cpu", "--dimension=3", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        with self.process.stdout as output:
            self.host, _, port = output.readline().removeprefix("http://").partition(":")
        self.port = int(port)

    def connect(self):
        return socket.create_connection((self.host, self.port), timeout=60)

    def fetch(self, method, path, body=None):
        connection = http.client.HTTPConnection(self.host, self.port, timeout=60)
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def ask(self, method, path, body=None):
        code, text = self.fetch(method, path, body)
        return code, json.loads(text)

    def ok(self, method, path, body=None):
        code, reply = self.ask(method, path, body)
        assert (code, reply["status"]) == (200, "ok"), reply
        return reply

    def refusal(self, method, path, body=None):
        code, reply = self.ask(method, path, body)
        return code, reply["status"]

    def enrol(self, agent, **fields):
        self.ok("PUT", f"/agents/{agent}", {"embedding": [1, 0, 0], "capacity": 1, **fields})

    def assign(self, task, **fields):
        return self.ok("PUT", f"/tasks/{task}", {**TASK, **fields})

    def metrics(self):
        lines = self.fetch("GET", "/metrics")[1].decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}


@pytest.fixture
def start():
    """Every daemon must end well on SIGTERM, which under a sanitizer means with no leak."""
    daemons = []

    def start_one(*options):
        daemons.append(Daemon(*options))
        return daemons[-1]

    yield start_one
    for each in daemons:
        if each.process.poll() is None:
            each.process.terminate()
        assert each.process.wait(60) == 0


@pytest.fixture
def daemon(start):
    return start()


def head(method, path, length):
    return f"{method} {path} HTTP/1.1\r\nHost: here\r\nContent-Length: {length}\r\n\r\n".encode()


def put_task(task):
    body = json.dumps(TASK).encode()
    return head("PUT", f"/tasks/{task}", len(body)) + body


def read_reply(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read()


def save_layer(path, weights):
    weights = np.float32(weights)
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", width])]
        for name, width in zip("xy", weights.shape, strict=True)
    ]
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph([node], "layer", *ends, [numpy_helper.from_array(weights, "w")])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def test_it_listens_on_loopback_and_is_healthy(daemon):
    assert daemon.host == "127.0.0.1"
    daemon.ok("GET", "/healthz")


def test_a_task_is_scored_forecast_held_and_released(daemon):
    daemon.enrol(7, embedding=[[0, 1, 0], [3, 4, 0]], load=0.5, success=0.75)
    pick = daemon.assign(1)
    chance = 1 / (1 + np.exp(0.5 + 3 * 0.25 + 2 * 0.5 - 4 * 0.75))
    assert pick["score"] == pytest.approx(0.6 - 0.2 * 0.5 + 0.2 * chance, abs=1e-6)
    assert (pick["agent"], pick["replayed"], pick["forecast"]) == (7, False, [61, 1152])
    assert "duplicate" not in pick

    again = daemon.assign(1)
    assert (again["agent"], again["score"], again["replayed"]) == (7, pick["score"], True)
    assert daemon.ok("GET", "/agents/7")["held"] == 1
    assert daemon.refusal("PUT", "/tasks/2", TASK) == (429, "all_busy")
    assert [daemon.ok("DELETE", "/tasks/1")["released"] for _ in range(2)] == [True, False]
    assert "duplicate" not in daemon.assign(2)

    metrics = daemon.metrics()
    names = ["agents", "running_tasks"]
    names += [f"{kind}_tasks_total" for kind in ("assigned", "unassigned", "released")]
    assert [metrics[f"orchestrator_{name}"] for name in names] == [1, 1, 2, 1, 1]
    assert metrics['orchestrator_replies_total{code="429"}'] == 1
    for operation, rows in {"predict": 4, "assign": 4, "search": 3}.items():
        labels = f'backend="cpu",device="cpu",operation="{operation}"'
        assert metrics[f"trivet_rows_total{{{labels}}}"] == rows


def test_reports_and_tags_steer_tasks(daemon):
    daemon.enrol(1, capacity=9, success=0.9)
    daemon.enrol(2, capacity=9, success=0.4, tags=["größe"])
    assert daemon.assign(1)["agent"] == 1
    assert daemon.assign(2, require=["größe"])["agent"] == 2
    daemon.ok("PATCH", "/agents/1", {"load": 1})
    assert daemon.assign(3)["agent"] == 2
    daemon.enrol(2, capacity=9)
    assert daemon.ok("GET", "/agents/2")["held"] == 2
    assert daemon.refusal("PUT", "/tasks/4", {**TASK, "require": ["größe"]}) == (
        422,
        "none_eligible",
    )


@pytest.mark.parametrize("fields", [{}, {"load": 0.5}, {"success": 1}])
def test_an_agent_that_registers_again_scores_as_a_new_one(daemon, fields):
    daemon.enrol(1, tags=["old"], load=1, success=0)
    daemon.enrol(1, tags=["old"], **fields)
    daemon.enrol(2, tags=["new"], **fields)
    assert daemon.assign(1, require=["old"])["score"] == daemon.assign(2, require=["new"])["score"]


def test_only_a_task_near_a_running_one_is_flagged(daemon):
    daemon.enrol(1, capacity=9)
    daemon.assign(1)
    assert daemon.assign(2, embedding=[24, 7, 0])["duplicate"] == {
        "task": 1,
        "cosine": pytest.approx(0.96),
    }
    assert "duplicate" not in daemon.assign(3, embedding=[12, 0, 5])
    daemon.ok("DELETE", "/tasks/1")
    assert daemon.assign(4)["duplicate"]["task"] == 2
    assert daemon.metrics()["orchestrator_duplicate_tasks_total"] == 2


def test_an_agent_is_drained_before_it_leaves(daemon):
    daemon.enrol(1, capacity=2)
    daemon.assign(1)
    assert daemon.refusal("DELETE", "/agents/1") == (409, "draining")
    assert daemon.refusal("PUT", "/tasks/2", TASK) == (429, "all_busy")
    assert daemon.ok("DELETE", "/tasks/1")["released"]
    daemon.ok("DELETE", "/agents/1")
    assert daemon.refusal("GET", "/agents/1") == (404, "not_found")
    assert daemon.metrics()["orchestrator_agents"] == 0


def test_a_dead_agent_is_removed_by_force_and_its_tasks_are_listed(daemon):
    daemon.enrol("w0", capacity=2)
    daemon.assign(7)
    daemon.assign("j1")
    daemon.enrol("w1", capacity=9)
    daemon.assign("j2")
    assert daemon.refusal("DELETE", "/agents/w0?force=no") == (409, "draining")
    assert sorted(daemon.ok("DELETE", "/agents/w0?force")["lost"], key=str) == [7, "j1"]
    picks = [daemon.assign(task) for task in (7, "j1", "j2")]
    assert [(pick["agent"], pick["replayed"]) for pick in picks] == [
        ("w1", False),
        ("w1", False),
        ("w1", True),
    ]
    metrics = daemon.metrics()
    assert (metrics["orchestrator_agents"], metrics["orchestrator_running_tasks"]) == (1, 3)


def test_a_dead_agents_late_release_leaves_the_next_agents_hold(daemon):
    daemon.enrol("w0")
    stale = daemon.assign(7)["token"]
    daemon.ok("DELETE", "/agents/w0?force")
    daemon.enrol("w1")
    fresh = daemon.assign(7)["token"]
    assert not daemon.ok("DELETE", f"/tasks/7?token={stale}")["released"]
    for wrong in ("", "7x"):
        assert daemon.refusal("DELETE", f"/tasks/7?token={wrong}")[0] == 400
    assert daemon.metrics()["orchestrator_running_tasks"] == 1
    assert daemon.ok("DELETE", f"/tasks/7?token={fresh}")["released"]
    assert daemon.metrics()["orchestrator_running_tasks"] == 0


IDS = [2, 0, 1, 2**53 + 1, 2**63 - 1, "req-1", "-1", "2.0", "crème", 'a/"b', "a+b", "a b"]
IDS += ["a", "a\0b", "a\0c", "\1" * 1024]


def in_path(name):
    return quote(str(name), safe="+")


def test_answers_have_the_ids_that_were_given(daemon):
    for n, name in enumerate(IDS):
        daemon.enrol(in_path(name), tags=[f"tag {n}"])
    for n, name in enumerate(IDS):
        daemon.ok("PATCH", f"/agents/{in_path(name)}", {"capacity": 2})
        assert daemon.assign(in_path(name), require=[f"tag {n}"])["agent"] == name
        assert daemon.assign("twin", require=[f"tag {n}"])["duplicate"]["task"] == name
        assert daemon.ok("DELETE", "/tasks/twin")["released"]
        assert daemon.ok("DELETE", f"/agents/{in_path(name)}?force")["lost"] == [name]
        daemon.ok("DELETE", f"/tasks/{in_path(name)}")


def test_tasks_with_different_ids_never_share_a_hold(daemon):
    daemon.enrol(1, capacity=99)
    # The last id is the XXH3 hash of the one before it, by which the library indexes holds.
    names = [*IDS, "job-1", 3317794744853640908]
    replies = at_once(daemon, [put_task(in_path(name)) for name in names])
    assert [reply["replayed"] for reply in replies] == [False] * len(names)
    assert daemon.assign("002")["replayed"]
    for released, name in enumerate(names):
        assert daemon.ok("GET", "/agents/1")["held"] == len(names) - released
        assert daemon.ok("DELETE", f"/tasks/{in_path(name)}")["released"]


@pytest.mark.parametrize(
    "changed", [{"exclude_agents": ["w0"]}, {"require": ["new"]}, {"ranges": {"load": [0.5, 1]}}]
)
def test_a_task_that_rules_out_its_agent_is_already_held(daemon, changed):
    daemon.enrol("w0")
    daemon.assign("j1")
    daemon.enrol("w1", tags=["new"], load=0.5)
    code, reply = daemon.ask("PUT", "/tasks/j1", {**TASK, **changed})
    assert (code, reply["status"], "agent" in reply) == (409, "already_held", False)
    assert [daemon.ok("GET", f"/agents/{name}")["held"] for name in ("w0", "w1")] == [1, 0]
    assert daemon.metrics()["orchestrator_unassigned_tasks_total"] == 0
    daemon.ok("DELETE", "/tasks/j1")
    assert daemon.assign("j1", **changed)["agent"] == "w1"


@pytest.mark.parametrize("method", ["PUT", "PATCH"])
def test_ranges_compare_at_float64_precision(daemon, method):
    load = 0.1 + 0.2
    below, above = np.nextafter(load, [0, 1]).tolist()
    daemon.enrol(1)
    daemon.ok(method, "/agents/1", {"embedding": [1, 0, 0], "capacity": 1, "load": load})
    for ends in ([above, None], [below, below]):
        task = {**TASK, "ranges": {"load": ends}}
        assert daemon.refusal("PUT", "/tasks/1", task) == (422, "none_eligible")
    assert daemon.assign(1, ranges={"load": [load, load]})["agent"] == 1


def test_a_task_may_be_base64_and_exclude_an_agent_that_has_left(daemon):
    vector = base64.b64encode(np.float32([0, 3, 4]).tobytes()).decode()
    daemon.enrol(1)
    daemon.enrol(2, embedding=vector)
    assert daemon.assign(1, embedding=vector, exclude_agents=["gone"])["agent"] == 2


def test_an_agent_with_zero_vectors_gets_a_warning(daemon):
    body = {"embedding": [[0, 0, 0], [1, 0, 0], [0, 0, 0]], "capacity": 1}
    assert "2 of" in daemon.ok("PUT", "/agents/1", body)["message"]
    assert "message" not in daemon.ok("PUT", "/agents/1", {**body, "embedding": [1, 0, 0]})


def test_a_bad_task_costs_its_neighbours_nothing(daemon):
    daemon.enrol(1, capacity=9)
    broken = head("PUT", "/tasks/3", 1) + b"{"
    replies = at_once(daemon, [put_task(1), put_task(2), broken, put_task(4)])
    assert [reply["status"] for reply in replies] == ["ok", "ok", "argument", "ok"]
    assert daemon.ok("GET", "/agents/1")["held"] == 3


def test_models_come_from_files(start, tmp_path):
    forecast = save_layer(tmp_path / "forecast.onnx", [[2, 3e38]])
    cautious = save_layer(tmp_path / "fit.onnx", [[0], [0], [-1]])
    daemon = start(f"--forecast={forecast}", f"--fit={cautious}")
    daemon.enrol(1, success=1)
    daemon.enrol(2, success=0)
    pick = daemon.assign(1, features=[4])
    assert (pick["agent"], pick["forecast"]) == (2, [8, None])

    result = subprocess.run([PROGRAM, "--backend=cpu", f"--fit={cautious}"], capture_output=True)
    assert result.returncode == 1
    assert b"fit model has 3 inputs" in result.stderr


def test_bad_requests_name_their_cause_and_change_nothing(daemon):
    daemon.enrol(1)
    for method, path, body, code, phrase in [
        ("PUT", "/tasks/1", b"", 400, "one object"),
        ("PUT", "/tasks/1", b'{"embedding":[1,', 400, "cut off"),
        ("PUT", "/tasks/1", b'{"\xff":1}', 400, "UTF-8"),
        ("PUT", "/tasks/1", b'{"embedding":[\xff]}', 400, "found: ?"),
        ("PUT", "/tasks/1", b'"\\' + "é".encode(), 400, "expected an object"),
        ("PUT", "/tasks/1", b"[" * 100_000, 400, "object"),
        ("PUT", "/tasks/1", b"[]", 400, "one object"),
        ("PUT", "/tasks/1", json.dumps(TASK) * 2, 400, "one object"),
        ("PUT", "/tasks/1", json.dumps(TASK) + "x", 400, "found: x"),
        ("PUT", "/tasks/1", {**TASK, "id": 2}, 400, 'no "id"'),
        ("PUT", "/tasks/1", {"features": [0, 0]}, 400, "embedding"),
        ("PUT", "/tasks/1", {"embedding": [1, 0, 0]}, 400, "features"),
        ("PUT", "/tasks/1", {**TASK, "requires": ["c"]}, 400, 'did you mean "require"'),
        ("PUT", "/tasks/1", {**TASK, "load": 0}, 400, "unknown key"),
        ("PUT", "/tasks/1", {**TASK, "é" * 200: 0}, 400, "unknown key"),
        ("PUT", "/tasks/1", {**TASK, "a" + "é" * 200: 0}, 400, "unknown key"),
        ("PUT", "/tasks/1", {**TASK, "require": [1]}, 400, "require"),
        ("PUT", "/tasks/1", {**TASK, "ranges": {"age": [0, 1]}}, 400, "no attribute"),
        ("PUT", "/tasks/1", {**TASK, "exclude_agents": ["1"]}, 400, "id is 1"),
        ("PUT", "/tasks/1", {**TASK, "embedding": [1, 0]}, 400, "dimension 2"),
        ("PUT", "/tasks/1", {**TASK, "embedding": [1, "0", 0]}, 400, "a number"),
        ("PUT", "/tasks/1", {**TASK, "embedding": [[1, 0, 0]] * 2}, 400, "a task has one"),
        ("PUT", "/tasks/1", {**TASK, "embedding": [0, 0, 0]}, 422, "bad_input"),
        ("PUT", "/tasks/1", {**TASK, "embedding": [0, 0, 1e39]}, 400, "float32"),
        ("PUT", "/tasks/1", {**TASK, "features": [0, 1e39]}, 400, "float32"),
        ("PUT", "/agents/1", b"", 400, "not JSON"),
        ("PUT", "/agents/1", b"[]", 400, "object"),
        ("PUT", "/agents/1", {"capacity": 5}, 400, "embedding"),
        ("PUT", "/agents/1", {"embedding": [1, 0, 0]}, 400, "capacity"),
        ("PUT", "/agents/1", {"embedding": [1, 0, 0], "capacity": 5, "tag": []}, 400, "tags"),
        ("PATCH", "/agents/1", {"capacity": 5, "exclude_agents": []}, 400, "unknown key"),
        ("PATCH", "/agents/1", {"capacity": 5, "id": 2}, 400, 'no "id"'),
        ("PATCH", "/agents/1", {"attributes": {"load": 2}}, 400, "attributes"),
        ("PATCH", "/agents/1", {"embedding": []}, 400, "empty"),
        ("PATCH", "/agents/1", {"capacity": None}, 400, "capacity"),
        ("PATCH", "/agents/1", {"capacity": -1}, 400, "capacity"),
        ("PATCH", "/agents/1", {"capacity": 1.5}, 400, "capacity"),
        ("PATCH", "/agents/1", {"capacity": 5, "load": 2}, 400, "load"),
        ("PATCH", "/agents/1", {"capacity": 5, "tags": ["x" * 2000]}, 400, "1024"),
        ("PATCH", "/agents/2", {"load": 0}, 404, "not_found"),
        ("PUT", "/tasks/", TASK, 404, "an ID is"),
        ("PUT", "/tasks/1/x", TASK, 404, "an ID is"),
        ("PUT", "/tasks/%ff", TASK, 404, "an ID is"),
        ("PUT", "/tasks/" + "x" * 1025, TASK, 404, "an ID is"),
        ("PUT", f"/tasks/{2**63}", TASK, 404, "an ID is"),
        ("GET", "/", None, 404, "the paths are"),
        ("POST", "/tasks/1", TASK, 405, "method"),
    ]:
        status, reply = daemon.ask(method, path, body)
        assert status == code, reply
        assert phrase in str(reply), reply
    assert daemon.ok("GET", "/agents/1") == {"status": "ok", "capacity": 1, "held": 0}
    assert daemon.assign(2**63 - 1)["agent"] == 1


def test_sizes_are_bounded(daemon):
    daemon.enrol(1)
    limit = 256 << 10
    daemon.ok("PUT", "/tasks/1", json.dumps(TASK).ljust(limit))
    chunked = b"PUT /tasks/2 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n" % (limit + 1)
    for request, code in [
        (head("PUT", "/tasks/2", limit + 1), 413),
        (head("PUT", "/tasks/2", 1 << 40), 413),
        (chunked, 413),
        (b"GET /healthz HTTP/1.1\r\nPadding: " + b"x" * 8192, 400),
    ]:
        with daemon.connect() as connection:
            connection.sendall(request)
            assert read_reply(connection)[0] == code


def test_stalled_and_vanished_clients_hold_nobody_up(daemon):
    daemon.enrol(1, capacity=99)
    with daemon.connect() as stalled:
        stalled.sendall(put_task(99)[:-1])
        for task in range(20):
            with daemon.connect() as vanishing:
                vanishing.sendall(put_task(task))
        for task in range(20):
            while (reply := daemon.ask("PUT", f"/tasks/{task}", TASK)[1])["status"] != "ok":
                assert reply["status"] == "in_progress"
        assert daemon.ok("GET", "/agents/1")["held"] == 20


def test_it_outlasts_a_lack_of_descriptors(daemon):
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (32, 32))
    crowd = [daemon.connect() for _ in range(64)]
    crowd[0].sendall(head("GET", "/healthz", 0))
    assert read_reply(crowd[0])[0] == 200
    for connection in crowd:
        connection.close()
    daemon.ok("GET", "/healthz")


def at_once(daemon, requests, then=lambda: None):
    """Has the daemon find all of the requests in one turn of its loop."""
    connections = [daemon.connect() for _ in requests]
    for connection in connections:
        connection.sendall(head("GET", "/healthz", 0))
        read_reply(connection)
    daemon.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
    for connection, request in zip(connections, requests, strict=True):
        connection.sendall(request)
    then()
    daemon.process.send_signal(signal.SIGCONT)
    replies = [json.loads(read_reply(connection)[1]) for connection in connections]
    for connection in connections:
        connection.close()
    return replies


def test_a_full_queue_refuses_whole_requests(start):
    daemon = start("--queue=2")
    daemon.enrol(1, capacity=99)
    statuses = [reply["status"] for reply in at_once(daemon, [put_task(n) for n in range(16)])]
    assert set(statuses) == {"ok", "busy"}
    assert daemon.ok("GET", "/agents/1")["held"] == statuses.count("ok")
    metrics = daemon.metrics()
    assert metrics["orchestrator_running_tasks"] == statuses.count("ok")
    # Each task is five requests to the queue, and the agent made two.
    assert metrics["trivet_queue_submitted_total"] == 5 * statuses.count("ok") + 2
    assert metrics["trivet_queue_batch_requests_sum"] == metrics["trivet_queue_submitted_total"]
    assert metrics["trivet_queue_refused_total"] == statuses.count("busy")
    assert metrics["trivet_queue_capacity"] == 2
    for stage in ("waiting", "running", "completed"):
        assert metrics[f'trivet_queue_requests{{stage="{stage}"}}'] == 0


def test_twins_that_arrive_together_are_flagged(daemon):
    daemon.enrol(1, capacity=2)
    assert any("duplicate" in reply for reply in at_once(daemon, [put_task(1), put_task(2)]))


def test_requests_for_one_task_do_not_interleave(daemon):
    daemon.enrol(1, capacity=99)
    replies = at_once(daemon, [put_task(1), head("DELETE", "/tasks/1", 0)] * 4)
    assert {reply["status"] for reply in replies} == {"ok", "in_progress"}
    held = daemon.ok("GET", "/agents/1")["held"]
    assert daemon.metrics()["orchestrator_running_tasks"] == held


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_requests_under_way_finish(daemon, number):
    daemon.enrol(1, capacity=99)
    requests = [put_task(n) for n in range(16)]
    replies = at_once(daemon, requests, lambda: daemon.process.send_signal(number))
    assert {reply["status"] for reply in replies} <= {"ok", "closed"}
    assert daemon.process.wait(60) == 0


def test_it_stops_though_clients_keep_coming(daemon):
    daemon.enrol(1, capacity=10**6)
    under_way = threading.Barrier(5)

    def insist(first):
        daemon.assign(first)
        under_way.wait(60)
        for task in range(first + 4, 10**6, 4):
            try:
                assert daemon.refusal("PUT", f"/tasks/{task}", TASK) in [
                    (200, "ok"),
                    (503, "closed"),
                ]
            except ConnectionError:
                return

    with ThreadPoolExecutor(4) as pool:
        ends = pool.map(insist, range(4))
        under_way.wait(60)
        daemon.process.terminate()
        assert daemon.process.wait(60) == 0
        list(ends)


@pytest.mark.parametrize("option", ["--port=65536", "--queue=1.5", "--duplicate=nan", "--x", "x"])
def test_wrong_usage(option):
    result = subprocess.run([PROGRAM, option], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout) == (2, b"")


def test_a_port_that_is_taken(daemon):
    command = [PROGRAM, "--backend=cpu", f"--port={daemon.port}"]
    result = subprocess.run(command, capture_output=True, timeout=60)
    assert result.returncode == 1
    assert b"in use" in result.stderr
