"""A Ray cluster and an S3 server on one machine. It needs root, and a network namespace that has only loopback.

Each node has namespaces of its own for the network, mounts and processes. The path `disk` is its own too.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil

import icarus
from icarus.runtime.processes import ending_with_parent

NETWORK, HEAD_PORT, METRICS_PORT, S3_PORT = "192.0.2", 6379, 8080, 8333
GATEWAY = f"{NETWORK}.254"
WEED = shutil.which("weed", path=f"{Path(__file__).parents[2] / '.tools/bin'}:{os.environ['PATH']}")
_STARTER = """
import sys
from ray._private import node, services
from ray.scripts.scripts import main
# Ray would ask a public address for its own, and its API server would probe for cloud metadata.
services.node_ip_address_from_perspective = lambda *_, own=sys.argv.pop(1): own
node.Node.start_api_server = lambda *_, **__: None
main()
"""


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


def is_open(host, port):
    with suppress(OSError), socket.create_connection((host, port), 1):
        return True
    return False


def _ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Node:
    def __init__(self, bed, number, *options):
        self.bed, self.ip, self._link = bed, f"{NETWORK}.{number}", f"node{number}"
        setup = (
            f"mount -t tmpfs disk {bed.disk} && mkdir {bed.disk}/tmp && echo && exec bash -c 'sleep infinity & wait'"
        )
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child", "sh", "-c", setup],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            preexec_fn=ending_with_parent(),
        )
        assert self._holder.stdout.readline()
        (self._init,) = psutil.Process(self._holder.pid).children()
        self.disk = Path(f"/proc/{self._init.pid}/root{bed.disk}")
        """As seen from outside."""
        _ip(f"link add {self._link} type veth peer eth0 netns {self._init.pid}", f"link set {self._link} master lan up")
        self.run("sh", "-c", f"ip link set lo up && ip address add {self.ip}/24 dev eth0 && ip link set eth0 up")
        own = [f"--node-ip-address={self.ip}", f"--temp-dir={bed.disk}/ray", f"--metrics-export-port={METRICS_PORT}"]
        sizes = ["--num-cpus=1", "--object-store-memory=100000000"]
        with (bed.root / f"{self._link}.log").open("w") as log:
            command = sys.executable, "-c", _STARTER, self.ip, "start", "--block", *own, *sizes, *options
            self._ray = self.start(*command, stdout=log, stderr=log)

    def wait(self):
        log = self.bed.root / f"{self._link}.log"
        wait_for(lambda: "--block" in log.read_text() or self._ray.poll() is not None)
        assert self._ray.poll() is None, log.read_text()
        return self

    def start(self, *command, **options):
        enter = ["nsenter", f"--target={self._init.pid}", "--net", "--mount", "--pid", f"--wdns={self.bed.disk}"]
        variables = os.environ | {"TMPDIR": f"{self.bed.disk}/tmp", "HOME": str(self.bed.disk)}
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*enter, *map(str, command)], env=variables, **piped | options)

    def run(self, *command):
        return finished(self.start(*command))

    def icarus(self, *arguments):
        """Starts a command that prints JSON."""
        address = ["--address", self.bed.address] * (arguments[0] in ("run", "resume"))
        return self.start(sys.executable, "-m", "icarus", *arguments, *address, "--json")

    def actors(self):
        """The processes of ICARUS."""
        found = []
        for process in self._init.children(recursive=True) + psutil.Process(self._ray.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [process] * process.name().startswith(("ray::HostActor", "ray::Supervisor"))
        return found

    def metrics(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.addheaders = [("Authorization", f"Bearer {os.environ['RAY_AUTH_TOKEN']}")]
        with opener.open(f"http://{self.ip}:{METRICS_PORT}/metrics") as page:
            return page.read().decode()

    def cut_off(self):
        """Packets vanish without a word."""
        _ip(f"link set {self._link} nomaster")

    def rejoin(self):
        _ip(f"link set {self._link} master lan")

    def destroy(self):
        """With its disk. As with a power cut, no peer is told."""
        if self._holder.poll() is None:
            _ip(f"link delete {self._link}")
            self._init.kill()
            self._ray.wait()
            self._holder.communicate()


def finished(process, code=0):
    """What it has printed, as a value if that is JSON; or its error, if it was meant to fail."""
    output, errors = process.communicate(timeout=600)
    assert process.returncode == code, errors
    return errors if code else json.loads(output) if output.startswith("{") else output


class Testbed:
    __test__ = False

    def __enter__(self):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare --net`"
        _ip("link set lo up", "link add lan type bridge", f"address add {GATEWAY}/24 dev lan", "link set lan up")
        self.root = Path(tempfile.mkdtemp(dir="/tmp"))
        self.disk, self.shared = self.root / "disk", self.root / "shared"
        self.disk.mkdir()
        self.shared.mkdir()
        self.nodes, self._count, self._store = [], 0, None
        for name in [name for name in os.environ if name.startswith(("RAY_", "AWS_")) or "proxy" in name.lower()]:
            del os.environ[name]
        os.environ.update(
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
            RAY_USAGE_STATS_ENABLED="0",
            RAY_USAGE_STATS_REPORT_URL="",
            RAY_metrics_report_interval_ms="1000",
            RAY_worker_niceness="0",
            AWS_ENDPOINT_URL=f"http://{GATEWAY}:{S3_PORT}",
            AWS_ACCESS_KEY_ID="icarus",
            AWS_SECRET_ACCESS_KEY=secrets.token_hex(16),
            AWS_EC2_METADATA_DISABLED="true",
        )
        return self

    def __exit__(self, *_):
        self.destroy_cluster()
        self.stop_store()
        _ip("link delete lan")
        shutil.rmtree(self.root)

    def grow_to(self, size):
        """Ray's checks of its nodes' health keep their defaults."""
        if not self.nodes:
            self.nodes = [self._node("--head", f"--port={HEAD_PORT}", "--include-dashboard=false").wait()]
            self.address = f"{self.nodes[0].ip}:{HEAD_PORT}"
        self.nodes += [self._node(f"--address={self.address}") for _ in range(size - len(self.nodes))]
        return [node.wait() for node in self.nodes]

    def destroy(self, node):
        self.nodes.remove(node)
        node.destroy()

    def destroy_cluster(self):
        for node in self.nodes[:]:
            self.destroy(node)

    def start_store(self):
        """With a bucket `runs`."""
        if self._store:
            return
        from pyarrow.fs import S3FileSystem

        (folder := self.root / "store").mkdir(exist_ok=True)
        options = [f"-dir={folder}", f"-ip={GATEWAY}", "-s3", f"-s3.port={S3_PORT}", "-master.telemetry=false"]
        with (self.root / "store.log").open("w") as log:
            sizes = ["-master.volumeSizeLimitMB=256", "-volume.max=100", "-master.raftHashicorp"]
            self._store = subprocess.Popen(
                [WEED, "server", *options, *sizes], stdout=log, stderr=log, cwd=folder, preexec_fn=ending_with_parent()
            )
        files = S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], allow_bucket_creation=True)

        def takes_a_file():
            with suppress(OSError):
                files.create_dir("runs")
                for name in (f"runs/probe-{number}" for number in range(30)):  # each new volume is slow to be found
                    with files.open_output_stream(name) as file:
                        file.write(b"probe")
                    files.open_input_file(name).read()
                return True

        wait_for(lambda: is_open(GATEWAY, S3_PORT) and takes_a_file())

    def stop_store(self):
        if self._store:
            self._store.kill()
            self._store.wait()
            self._store = None

    def _node(self, *options):
        self._count += 1
        return Node(self, self._count, *options)


def status_of(run):
    with suppress(icarus.UsageError):
        return icarus.status(run)


def stepping(run, generation=0):
    """Waits until the run has taken a step in this generation or a later one, or has ended."""

    def status():
        now = status_of(run)
        is_going = now and now.generation >= generation and not now.message and now.step > (now.checkpoint or 0)
        return now if is_going or (now and now.state != "running") else None

    return wait_for(status)
