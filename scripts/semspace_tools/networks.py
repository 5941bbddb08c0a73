"""Builds on clusters that are more than one loopback address: hosts in network namespaces, and a Slurm of one node.

Both need root and Debian's `iproute2`, `slurmctld`, `slurmd` and `munge`. All that they make is gone afterwards.
"""

import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from .harness import ROOT, SPACES, Bars, run
from .slow_router import SlowRouter

DASK = [sys.executable, "-m", "dask"]
SETTINGS = {"model.words.corpus": "simplewiki", "model.topics.sweeps": "20", "model.topics.warm_up": "16"}
MODELS = ["words", "topics"]
DELAY_SECONDS = 0.002


def build_command(out: Path) -> list[str]:
    flags = [f"--set={key}={value}" for key, value in SETTINGS.items()] + [f"--only={model}" for model in MODELS]
    return [sys.executable, "-m", "semspace", "build", str(SPACES), "--out", str(out), *flags]


def artifacts(out: Path) -> list[bytes]:
    return [next(out.glob(f"candidates/*/{model}.ssm")).read_bytes() for model in MODELS]


def local_artifacts(work: Path) -> list[bytes]:
    subprocess.run(["maturin", "develop", "--quiet", "--release"], cwd=ROOT, check=True)
    run(*build_command(work / "local"))
    return artifacts(work / "local")


@contextmanager
def process(log: Path, *command: str, env: dict[str, str] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as file:
        started = subprocess.Popen(command, cwd=log.parent, stdout=file, stderr=file, env=env)
    try:
        yield started
    finally:
        started.kill()
        started.wait()


@contextmanager
def namespace(name: str) -> Iterator[list[str]]:
    """Gives the start of a command that runs in it."""
    run("ip", "netns", "add", name)
    try:
        run("ip", "-n", name, "link", "set", "lo", "up")
        yield ["ip", "netns", "exec", name]
    finally:
        run("ip", "netns", "delete", name)


def namespaces(work: Path, bars: Bars) -> None:
    """The scheduler, the build and each worker have a host of their own, behind one slow router."""
    expected, numbers = local_artifacts(work), itertools.count(1)
    with ExitStack() as stack:
        router = stack.enter_context(closing(SlowRouter(DELAY_SECONDS)))

        def host() -> tuple[list[str], str]:
            number = next(numbers)
            name, address = f"semspace-{os.getpid()}-{number}", f"10.77.0.{number}"
            inside = stack.enter_context(namespace(name))
            device = router.add_device(address)
            run("ip", "link", "set", device, "netns", name)
            run("ip", "-n", name, "address", "add", f"{address}/24", "dev", device)
            run("ip", "-n", name, "link", "set", device, "up")
            return inside, address

        def start(*arguments: str) -> tuple[subprocess.Popen[bytes], str]:
            inside, address = host()
            command = [*inside, *DASK, *arguments, "--host", address, "--no-dashboard"]
            return stack.enter_context(process(work / f"{address}.log", *command)), address

        scheduler = start("scheduler")[1] + ":8786"

        def worker() -> subprocess.Popen[bytes]:
            return start("worker", scheduler, "--nthreads", "1", "--no-nanny", "--memory-limit", "4GiB")[0]

        workers = [worker(), worker()]
        command = [*host()[0], *build_command(work / "out"), "--scheduler", scheduler, "--checkpoint-every", "5s"]
        build, lost = stack.enter_context(process(work / "build.log", *command)), 0
        for number in itertools.cycle([signal.SIGKILL, signal.SIGTERM]):
            try:
                build.wait(timeout=7 if lost < 6 else None)
                break
            except subprocess.TimeoutExpired:
                workers.pop(0).send_signal(number)
                workers.append(worker())
                lost += 1
    print((work / "build.log").read_text())
    bars.at_most("namespaces: the build's exit code", abs(build.returncode), 0)
    bars.at_least("namespaces: workers that were killed and replaced", lost, 4)
    bars.at_most("namespaces: artifacts differ from the local ones", artifacts(work / "out") != expected, 0)


SLURM = """
ClusterName=semspace
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={work}/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={work}/state
SlurmdSpoolDir={work}/spool
SlurmctldPidFile={work}/slurmctld.pid
SlurmdPidFile={work}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=cpu Nodes=ALL Default=YES State=UP
"""


def slurm(work: Path, bars: Bars) -> None:
    """The workers are short-lived, so that the build outlasts several jobs."""
    expected, config, key = local_artifacts(work), work / "slurm.conf", work / "munge.key"
    # The package is there only now.
    from dask_jobqueue.slurm import SLURMCluster
    from distributed import Client

    import semspace.dask

    config.write_text(SLURM.format(host=socket.gethostname().split(".")[0], work=work))
    key.write_bytes(os.urandom(128))
    key.chmod(0o400)
    os.environ["SLURM_CONF"] = str(config)
    munge = [f"--{name}={work}/munge.{name}" for name in ["socket", "pid-file", "seed-file"]]
    with ExitStack() as stack:
        for daemon in [["munged", "-F", "--force", f"--key-file={key}", *munge], ["slurmctld", "-D"], ["slurmd", "-D"]]:
            stack.enter_context(process(work / f"{daemon[0]}.log", *daemon))
            time.sleep(2)
        cluster = SLURMCluster(
            cores=1,
            processes=1,
            memory="4GiB",
            queue="cpu",
            log_directory=str(work),
            scheduler_options={"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_extra_args=["--host", "127.0.0.1", "--lifetime", "10s", "--lifetime-stagger", "2s"],
        )
        cluster.adapt(minimum_jobs=2, maximum_jobs=2)
        with cluster, Client(cluster) as client:
            semspace.dask.build(client, SPACES, out=work / "out", only=MODELS, set=SETTINGS, progress=True)
    bars.at_least("Slurm: jobs that ran", len(list(work.glob("dask-worker-*.err"))), 3)
    bars.at_most("Slurm: artifacts differ from the local ones", artifacts(work / "out") != expected, 0)
