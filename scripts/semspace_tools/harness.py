"""Runs processes, measures them, and holds figures against their bars."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
SPACES = ROOT / "pipelines" / "spaces.toml"
ANNOTATOR = ROOT / "pipelines" / "annotator.toml"
WORD2VEC = ROOT / "pipelines" / "word2vec.toml"
METER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("meter.py"))]
GENERAL = ["simplewiki", "enwiki", "tatoeba", "captions"]


def data_folder() -> Path:
    if "SEMSPACE_DATA" not in os.environ:
        sys.exit("Set SEMSPACE_DATA to the data folder that docs/benchmarks.md describes.")
    return Path(os.environ["SEMSPACE_DATA"]).resolve()


@dataclass(frozen=True)
class Ran:
    seconds: float
    peak_mib: float
    output: str

    @property
    def report(self) -> Any:
        return json.loads(self.output)


def run(*command: str | Path, into: Path | None = None) -> Ran:
    """Times a whole process, and takes its peak resident size from the kernel. Large output should go `into` a file."""
    with tempfile.TemporaryDirectory() as folder:
        figures, output = Path(folder, "figures"), into or Path(folder, "output")
        with output.open("w") as out:
            ended = subprocess.run([*METER, figures, *command], stdout=out, stderr=subprocess.PIPE, text=True)
        if ended.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{ended.stderr}")
        seconds, peak_mib = map(float, figures.read_text().split())
        return Ran(seconds, peak_mib, "" if into else output.read_text())


def median(runs: list[Ran]) -> Ran:
    return sorted(runs, key=lambda ran: ran.seconds)[len(runs) // 2]


def build(pipeline: Path, out: Path, *flags: str, settings: dict[str, object] | None = None) -> Ran:
    overrides = [part for key, value in (settings or {}).items() for part in ("--set", f"{key}={json.dumps(value)}")]
    return run("semspace", "build", pipeline, "--out", out, "--json", *flags, *overrides)


def kept_out(group: str, name: str) -> Path:
    """An output folder that stays in `target`, and shares its cache with the others of its group."""
    out = ROOT / "target" / group / name
    if not out.exists():
        out.mkdir(parents=True)
        out.with_name("cache").mkdir(exist_ok=True)
        (out / "cache").symlink_to("../cache")
    return out


@functools.cache
def scorers(name: str) -> Any:
    """Builds a pipeline of scorers, which several scripts need. `best+encoder` has the overlay `encoder`."""
    pipeline, *overlays = name.split("+")
    flags = [f"--config={ROOT / 'configs' / overlay}.toml" for overlay in overlays]
    return build(ROOT / "pipelines" / f"{pipeline}.toml", kept_out("scorers", name), *flags).report


@functools.cache
def install_search_peers() -> None:
    run(sys.executable, "-m", "pip", "install", "--requirement", ROOT / "scripts" / "requirements-search.txt")


def word_quality(artifact: Path) -> dict[str, float]:
    """Spearman on each set of word pairs, and the accuracy on Google's analogies."""
    files = ["EN-WS-353-ALL.txt", "EN-SIMLEX-999.txt", "EN-MEN-TR-3k.txt", "questions-words.txt"]
    report = run("semspace", "eval", artifact, *(data_folder() / "wordsim" / name for name in files), "--json").report
    figures = [result["spearman"] for result in report["word_sets"]] + [report["analogies"][0]["accuracy"]]
    return dict(zip(["WordSim-353", "SimLex", "MEN", "analogies"], figures, strict=True))


class Bars:
    """Prints each figure beside its bar, and remembers the misses."""

    def __init__(self) -> None:
        self.missed: list[str] = []

    def at_least(self, name: str, figure: float, bar: float) -> None:
        self._show(name, figure, f">= {bar:.7g}", figure >= bar)

    def at_most(self, name: str, figure: float, bar: float) -> None:
        self._show(name, figure, f"<= {bar:.7g}", figure <= bar)

    def _show(self, name: str, figure: float, bar: str, is_met: bool) -> None:
        digits = 4 if figure < 10_000 else 7
        print(f"{'ok  ' if is_met else 'MISS'}  {name:58} {figure:>10.{digits}g}  {bar}", flush=True)
        if not is_met:
            self.missed.append(name)

    def exit(self) -> None:
        sys.exit(f"missed: {'; '.join(self.missed)}" if self.missed else 0)
