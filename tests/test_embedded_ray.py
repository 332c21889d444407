"""The command line with a Ray of its own: what it opens, and what it leaves behind."""

import ipaddress
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.testbed import wait_for

import icarus

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform != "linux", reason="looks into other processes as Linux allows"),
]

ENDLESS = ["pole", "--agents", 20, "--steps", 10**9]


class Launcher:
    """Runs `icarus run` with a home and a temporary folder of its own, and a mark that its processes inherit."""

    def __init__(self, root):
        self.root, self.mark = root, uuid.uuid4().hex

    def start(self, *arguments, wrapper=()):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        # Ray overwrites the start of a worker's environment with its title, so the mark goes last.
        environment |= {"HOME": str(self.root), "TMPDIR": str(self.root), "PADDING": "x" * 4096, "MARK": self.mark}
        command = [*wrapper, sys.executable, "-m", "icarus", "run", *map(str, arguments), "--out", "out"]
        with Path("output.txt").open("w") as output:
            self.process = subprocess.Popen(command, env=environment, stdout=output, stderr=output, process_group=0)

    def output(self):
        return Path("output.txt").read_text()

    def step(self):
        return icarus.status("out").step if Path("out/status.json").exists() else 0

    def signal_group(self, number):
        """As a terminal does."""
        os.killpg(self.process.pid, number)

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("MARK") == self.mark:
                    found.append(process)
        return found

    def leftovers(self):
        return [*self.processes(), *self.root.iterdir()]

    def ends_cleanly_with(self, code):
        assert self.process.wait(120) == code, self.output()
        assert self.leftovers() == []


@pytest.fixture
def launcher():
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        launcher = Launcher(Path(root))
        yield launcher
        for process in launcher.processes():
            with suppress(psutil.Error):
                process.kill()
        launcher.process.wait()


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def resumes_to_the_undisturbed_result(run):
    steps = icarus.status("out").checkpoint + 150
    resumed, whole = icarus.resume("out", steps=steps, layout="inline"), run("pole", agents=20, steps=steps)
    return resumed.fingerprint == whole.fingerprint and resumed.episodes.equals(whole.episodes)


def test_no_outside_connection_and_nothing_left_after_success(launcher):
    if not shutil.which("strace") and not os.environ.get("CI"):
        pytest.skip("needs strace")
    # Where it can, the test cuts the network off, so that a fault shows as an attempt and reaches nobody.
    offline = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*offline, "true"], capture_output=True).returncode:
        offline = []
    tracing = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-o",
        "trace",
        "-e",
        "trace=connect,bind,sendto,sendmsg,sendmmsg",
    ]
    launcher.start("cartpole", "--agents", 4, "--steps", 500, wrapper=[*offline, *tracing])
    launcher.ends_cleanly_with(0)
    addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', Path("trace").read_text())
    assert len(addresses) > 20
    assert [address for address in addresses if not is_loopback(address)] == []
    assert "htons(53)" not in Path("trace").read_text()
    assert icarus.load("out").mean_return == 500


def test_a_live_run_and_ctrl_c(launcher, run):
    launcher.start(*ENDLESS)
    wait_for(launcher.step)
    processes = launcher.processes()
    assert {actor["pid"] for actor in icarus.status("out").actors} < {process.pid for process in processes}

    listening = {
        each.laddr: process
        for process in processes
        for each in process.net_connections()
        if each.status == psutil.CONN_LISTEN
    }
    assert listening and all(is_loopback(address.ip) for address in listening)
    assert [folder.stat().st_mode & 0o777 for folder in launcher.root.iterdir()] == [0o700]

    ((address, server),) = [(address, each) for address, each in listening.items() if each.name() == "gcs_server"]
    assert asks_ray(address.port, server.environ()["RAY_AUTH_TOKEN"]).returncode == 0
    for token in ("wrong", None):
        refused = asks_ray(address.port, token)
        assert refused.returncode and "auth" in refused.stderr.lower()

    with pytest.raises(icarus.UsageError, match="still going"):
        icarus.resume("out")

    launcher.signal_group(signal.SIGSTOP)
    for _ in range(3):
        before = launcher.step()
        wait_for(lambda before=before: launcher.step() > before + 1_000)
    assert psutil.Process(launcher.process.pid).status() == psutil.STATUS_STOPPED
    launcher.signal_group(signal.SIGCONT)

    seen = launcher.step()
    launcher.signal_group(signal.SIGINT)
    launcher.ends_cleanly_with(130)
    status = icarus.status("out")
    assert status.state == "stopped" and status.checkpoint == status.step >= seen
    assert "icarus resume out" in launcher.output()
    assert resumes_to_the_undisturbed_result(run)


def asks_ray(port, token):
    """Asks this test's own Ray for its nodes."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_py_gcs_connect_timeout_s": "2"}
    environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token} if token else {"RAY_AUTH_MODE": "disabled"}
    program = f"import ray; assert ray._raylet.GcsClient(address='127.0.0.1:{port}').get_all_node_info(timeout=5)"
    return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, timeout=90)


def test_nothing_left_after_a_failure_not_even_the_environments_children(launcher, faulty):
    launcher.start(faulty("spawn"))
    launcher.ends_cleanly_with(1)
    assert "ZeroDivisionError: the simulator broke" in launcher.output()


def test_ctrl_c_while_ray_is_starting(launcher):
    launcher.start(*ENDLESS)
    wait_for(lambda: len(launcher.processes()) > 2)
    launcher.signal_group(signal.SIGINT)
    launcher.ends_cleanly_with(130)
    assert icarus.status("out").state == "stopped" and "Traceback" not in launcher.output()
    assert icarus.resume("out", steps=100, layout="inline").finished_episodes == 20


def test_a_killed_launcher_still_gets_a_checkpoint_and_leaves_nothing(launcher, run):
    launcher.start(*ENDLESS, "--layout", "packed", "--cohorts", 2)
    wait_for(launcher.step)
    launcher.signal_group(signal.SIGKILL)
    wait_for(lambda: not launcher.leftovers())
    assert icarus.status("out").state == "stopped"
    assert resumes_to_the_undisturbed_result(run)


def test_a_detached_run_outlives_its_launcher_until_it_is_stopped(launcher, run, cli):
    launcher.start(*ENDLESS, "--layout", "packed", "--detach")
    assert launcher.process.wait(120) == 0 and "icarus status" in launcher.output()
    seen = launcher.step()
    wait_for(lambda: launcher.step() > seen + 1_000)
    assert "stopped; go on with: icarus resume" in cli("stop", "out").stderr
    assert Path("out/memory").exists() and resumes_to_the_undisturbed_result(run)
    wait_for(lambda: not launcher.leftovers())


def test_a_hung_environment_is_named_and_a_second_ctrl_c_does_not_wait(launcher, faulty):
    launcher.start(faulty("hang"))
    wait_for(lambda: "waiting for environment (cohort 0)" in launcher.output())
    launcher.signal_group(signal.SIGINT)
    wait_for(lambda: "Ctrl-C again" in launcher.output())
    time.sleep(0.6)
    launcher.signal_group(signal.SIGINT)
    launcher.ends_cleanly_with(130)
    assert icarus.status("out").state == "stopped"


@pytest.mark.parametrize(("number", "state"), [(signal.SIGTERM, "stopped"), (signal.SIGKILL, "failed")])
def test_an_inline_run_that_is_signalled(launcher, run, number, state):
    launcher.start(*ENDLESS, "--layout", "inline", "--set", "checkpoint.steps=500")
    wait_for(lambda: launcher.step() > 1_000)
    launcher.process.send_signal(number)
    launcher.process.wait(60)
    assert icarus.status("out").state == state
    steps = icarus.load("out").step + 150
    assert icarus.resume("out", steps=steps).episodes.equals(run("pole", agents=20, steps=steps).episodes)
