"""What every workload of the benchmark needs: plain text, timed builds, and peers."""

import lzma
import math
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .harness import SPACES, WORD2VEC, Bars, Ran, build, data_folder, median, run

Settings = dict[str, object]
IDS = ("shards", "corpus")


@dataclass
class Bench:
    work: Path
    bars: Bars
    repeats: int
    # A peer that takes longer than this runs once.
    patience: float
    # Whether the peers run too that are known to be slower than another.
    all_peers: bool
    # An earlier release of semspace, to score beside.
    baseline: Path | None

    def text(self, name: str) -> Path:
        path = self.work / f"{name}.txt"
        if path.exists():
            return path
        with lzma.open(data_folder() / "corpora" / f"{name}.txt.xz") as packed, path.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return path

    def build(self, model: str, settings: Settings, keep: tuple[str, ...] = (), threads: int = 2) -> Ran:
        """Builds one model, after emptying the cache of all but the stages in `keep`."""
        out = self.work / "out"
        for file in (out / "cache").glob("*.ssc"):
            if not file.name.startswith(keep):
                file.unlink()
                shutil.rmtree(file.with_suffix(".parts"), ignore_errors=True)
        shutil.rmtree(out / "candidates", ignore_errors=True)
        if not keep:
            shutil.rmtree(out, ignore_errors=True)
        os.sync()
        pipeline = WORD2VEC if model == "word2vec" else SPACES
        return build(pipeline, out, "--only", model, "--threads", str(threads), settings=settings)

    def timed(self, model: str, settings: Settings, keep: tuple[str, ...] = ()) -> Ran:
        return median([self.build(model, settings, keep) for _ in range(self.repeats)])

    def tokens(self, file: Path, *flags: str) -> Ran:
        return median([run("semspace", "tokens", file, *flags, into=Path(os.devnull)) for _ in range(self.repeats)])

    def on_one_core(self, *arguments: str | Path) -> float:
        """The seconds that a command takes."""
        command = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), "semspace"]
        return median([run(*command, *arguments, into=Path(os.devnull)) for _ in range(self.repeats)]).seconds

    def artifact(self, model: str) -> Path:
        """Of the last build."""
        return next((self.work / "out").glob(f"*/*/{model}.ssm"))

    def token_ids(self) -> Path:
        return next((self.work / "out" / "cache").glob("corpus-*.ssc"))

    def peer(self, name: str, *arguments: Path | str, within: float = math.inf) -> Ran:
        """It is stopped once it has taken `within` seconds, and so cannot be the faster one."""
        command = peer_command(name, *arguments, within=within)
        os.sync()
        runs = [run(*command)]
        if runs[0].report["seconds"] < self.patience:
            runs += [run(*command) for _ in range(self.repeats - 1)]
        return sorted(runs, key=seconds)[len(runs) // 2]

    def second_peer(self, label: str, name: str, *arguments: Path | str, first: Ran) -> dict[str, Ran]:
        return {label: self.peer(name, *arguments, within=seconds(first))} if self.all_peers else {}

    def compare(self, name: str, ours: Ran, peers: dict[str, Ran], bar: float) -> None:
        """Against the fastest peer."""
        print(f"\n{name}\n      semspace      {ours.seconds:7.1f} s {ours.peak_mib:7.0f} MiB")
        for peer, ran in peers.items():
            print(f"      {peer:13} {seconds(ran):7.1f} s {ran.peak_mib:7.0f} MiB   {ran.output.strip()}")
        fastest = min(peers, key=lambda peer: seconds(peers[peer]))
        self.bars.at_least(f"{name}: times as fast as {fastest}", seconds(peers[fastest]) / ours.seconds, bar)


def peer_command(name: str, *arguments: Path | str, within: float = math.inf) -> list[Path | str]:
    return [sys.executable, "-m", "semspace_tools.peers", str(within), name, *arguments]


def seconds(peer: Ran) -> float:
    return float(peer.report["seconds"])


def metrics(built: Ran, model: str) -> Any:
    return built.report["artifacts"][model]["metrics"]
