"""Builds at ukWaC's size, on text that examples/grow_text.rs grows from the general corpus."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

from .container import Container
from .harness import GENERAL, ROOT, Bars, Ran, build, data_folder, run

SCALE = ROOT / "pipelines" / "scale.toml"
FILES, TOKENS = 20, 2_000_000_000


def grow(work: Path) -> list[str]:
    sentences, corpora = work / "sentences.txt", [data_folder() / "corpora" / f"{name}.txt.xz" for name in GENERAL]
    run("semspace", "tokens", *corpora, "--document", "sentence", into=sentences)
    example = ["cargo", "run", "--quiet", "--release", "--manifest-path", ROOT / "Cargo.toml", "--example", "grow_text"]
    subprocess.run([*map(str, example), sentences, str(TOKENS), str(FILES), work / "text"], check=True)
    sentences.unlink()
    os.sync()
    return sorted(map(str, (work / "text").iterdir()))


def build_and_watch(work: Path, model: str, memory: str, settings: dict[str, object]) -> tuple[Ran, int]:
    """Also returns the most disk that it took. Some temporary files have no names, so the file system is asked."""
    shutil.rmtree(work / "out", ignore_errors=True)
    os.sync()
    used, ended = [shutil.disk_usage(work).used], threading.Event()

    def watch() -> None:
        while not ended.wait(0.2):
            used.append(shutil.disk_usage(work).used)

    flags = ["--only", model, "--threads", "2", "--memory", memory]
    estimate = build(SCALE, work / "out", *flags, "--dry-run", settings=settings).report["estimate"]
    threading.Thread(target=watch, daemon=True).start()
    ran = build(SCALE, work / "out", *flags, settings=settings)
    ended.set()
    corpus = ran.report["artifacts"][model]["corpus"]
    print(f"      {corpus['tokens_read']:,} tokens, {corpus['words_read']:,} words, {corpus['words_kept']:,} kept")
    print("      " + ", ".join(f"{stage['name']} {stage['seconds']:.0f} s" for stage in ran.report["stages"]))
    disk = max(used) - used[0]
    print(f"      estimated at least {estimate['memory'] >> 20} MiB, and {estimate['disk'] / 1e9:.1f} GB of disk")
    print(f"      took {ran.peak_mib:.0f} MiB, and {disk / 1e9:.1f} GB")
    return ran, disk


def counted_cells(work: Path) -> int:
    return int(Container(next((work / "out" / "cache").glob("cooccurrence-*.ssc")))["cell_offsets"][-1])


def scale(work: Path, bars: Bars) -> None:
    files = grow(work)
    small, _ = build_and_watch(work, "words", "4G", {"corpus.web.files": files[: FILES // 10]})
    large, disk = build_and_watch(work, "words", "4G", {"corpus.web.files": files})
    bars.at_least("scale: tokens", large.report["ledger"]["tokens"], TOKENS)
    bars.at_least("scale: counted cells", counted_cells(work), 400e6)
    bars.at_most("scale: word space, minutes", large.seconds / 60, 20)
    bars.at_most("scale: word space, peak memory, MiB", large.peak_mib, 1024)
    bars.at_most("scale: word space, disk beside the input, GB", disk / 1e9, 12)
    bars.at_most(f"scale: times as long as a tenth ({small.seconds:.0f} s)", large.seconds / small.seconds, 11)

    settings: dict[str, object] = {"model.topics.sweeps": 2, "model.topics.held_out": 0}
    topics, _ = build_and_watch(work, "topics", "2G", settings | {"corpus.web.files": files[: FILES // 4 + 1]})
    bars.at_least("scale: LDA, tokens", topics.report["artifacts"]["topics"]["metrics"]["training_tokens"], 500e6)
    bars.at_most("scale: LDA, peak memory, MiB", topics.peak_mib, 2048)
