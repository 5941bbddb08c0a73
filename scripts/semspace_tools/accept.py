"""Builds, imports, searches and scores at full size, and holds the results against their bars."""

import argparse
import os
import re
import struct
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

from . import coherence, encoders, languages, networks, nights, papers, readers, retrieval, scale, search, sweeping
from .harness import ROOT, SPACES, Bars, build, data_folder, median, run, word_quality

PAIR = "A woman is slicing an onion in the kitchen.\tSomeone is cutting vegetables for dinner.\n"
TOKENIZERS = ["corpus.simplewiki.tokenizer", "corpus.general.tokenizer"]


def evaluate(artifact: Path, *sets: Path) -> Any:
    return run("semspace", "eval", artifact, *sets, "--json").report


def milliseconds_to_score(artifact: Path, work: Path) -> float:
    pair = work / "pair.txt"
    pair.write_text(PAIR)
    return 1000 * median([run("semspace", "score", artifact, pair) for _ in range(21)]).seconds


def check_recorded_hashes(pipeline: str, report: Any, bars: Bars) -> None:
    """Floats depend on the kind of processor, so only the hashes that were recorded on this kind are compared."""
    for line in (ROOT / "tests" / "fixtures" / "hashes.txt").read_text().splitlines():
        simd, its_pipeline, name, recorded = line.split()
        if (simd, its_pipeline) == (report["simd"], pipeline):
            differs = not report["artifacts"][name]["blake3"].startswith(recorded)
            bars.at_most(f"{name}: differs from its recorded hash", differs, 0)


def check_spaces(work: Path, bars: Bars) -> None:
    data = data_folder()
    built = build(SPACES, work / "out", "--memory", "1G")
    release, sts = Path(built.report["folder"]), data / "sts" / "2012-test"
    print(f"built in {built.seconds:.0f} s")
    bars.at_most("peak memory, MiB", built.peak_mib, 1024)
    check_recorded_hashes("spaces", built.report, bars)

    quality, words = word_quality(release / "words.ssm"), evaluate(release / "words.ssm", sts)
    bars.at_least("words: WordSim-353 Spearman", quality["WordSim-353"], 0.66)
    bars.at_least("words: MEN Spearman", quality["MEN"], 0.70)
    bars.at_least("words: STS 2012 test Mean", words["mean"], 0.59)
    videos = evaluate(release / "lsa.ssm", data / "sts" / "2012-train" / "STS.input.MSRvid.txt")
    bars.at_least("lsa: MSRvid training Pearson", videos["mean"], 0.60)
    metrics = built.report["artifacts"]["topics"]["metrics"]
    bars.at_least("topics: log-likelihood per token", metrics["log_likelihood"], -8.87)
    print(f"      topics: held-out perplexity {metrics['perplexity']:.0f}, mean NPMI {metrics['coherence']:.3f}")

    small = build(SPACES, work / "out", settings={"model.words.precision": "int8"}).report
    share = small["artifacts"]["words"]["bytes"] / built.report["artifacts"]["words"]["bytes"]
    bars.at_most("words: size of int8 over f32", share, 1 / 3)
    loss = abs(evaluate(Path(small["folder"]) / "words.ssm", sts)["mean"] - words["mean"])
    bars.at_most("words: STS Mean of int8 against f32", loss, 0.003)

    for name in built.report["artifacts"]:
        bars.at_most(f"{name}: open and score one pair, ms", milliseconds_to_score(release / f"{name}.ssm", work), 20)

    tight = build(SPACES, work / "tight", "--memory", "192M", "--threads", "7")
    bars.at_most("peak memory with --memory 192M --threads 7, MiB", tight.peak_mib, 192)
    differing = [
        n for n, a in tight.report["artifacts"].items() if a["blake3"] != built.report["artifacts"][n]["blake3"]
    ]
    bars.at_most("artifacts that differ under that budget", len(differing), 0)


def check_perplexity(work: Path, bars: Bars) -> None:
    """The tokens decide which articles are held out, so this takes the tokenizer that never changes."""
    built = build(SPACES, work / "out", "--only", "topics", settings=dict.fromkeys(TOKENIZERS, "letters"))
    metrics = built.report["artifacts"]["topics"]["metrics"]
    print(f"built in {built.seconds:.0f} s: {metrics['held_out_documents']} articles are held out")
    bars.at_most("topics: held-out perplexity", metrics["perplexity"], 2303)


def check_import(work: Path, bars: Bars) -> None:
    """A file of GoogleNews's shape, with the scored pair's words spread over it."""
    rows, dim, file, random = 3_000_000, 300, work / "news.bin", Random(1)
    vectors = [struct.pack(f"<{dim}f", *(random.gauss() for _ in range(dim))) for _ in range(1009)]
    known = dict(zip(range(0, rows, 150_001), dict.fromkeys(re.findall(r"\w+", PAIR)), strict=False))
    with file.open("wb") as out:
        out.write(f"{rows} {dim}\n".encode())
        out.writelines(f"{known.get(n, f'Phrase_{n}')} ".encode() + vectors[n % len(vectors)] for n in range(rows))
    ran = run("semspace", "import", file, work / "news.ssm", "--memory", "1G", "--json")
    print(f"imported {file.stat().st_size / 1e9:.1f} GB in {ran.seconds:.1f} s")
    bars.at_least("import: words", ran.report["words"], rows)
    bars.at_most("import: peak memory, MiB", ran.peak_mib, 1024)
    bars.at_most("import: open and score one pair, ms", milliseconds_to_score(work / "news.ssm", work), 20)


def check_kills(_: Path, bars: Bars) -> None:
    test = ["cargo", "test", "--quiet", "--test", "program", "killed_at_random"]
    ended = subprocess.run(test, cwd=ROOT, env=os.environ | {"SEMSPACE_KILLS": "100"})
    bars.at_most("100 kills: the test's exit code", abs(ended.returncode), 0)


CHECKS: dict[str, Callable[[Path, Bars], None]] = {
    "spaces": check_spaces,
    "perplexity": check_perplexity,
    "topics": coherence.check,
    "nights": nights.check,
    "import": check_import,
    "readers": readers.check,
    "languages": languages.check,
    "search": search.halves,
    "retrieval": retrieval.check,
    "encoders": encoders.check,
    "papers": lambda _, bars: papers.check(bars),
    "sweep": sweeping.words,
    "kills": check_kills,
    "scale": scale.scale,
    "namespaces": networks.namespaces,
    "slurm": networks.slurm,
}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/accept", description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(CHECKS)}; the default is all")
    names, bars = parser.parse_args().checks, Bars()
    if unknown := set(names) - set(CHECKS):
        parser.error(f"unknown checks: {', '.join(sorted(unknown))}")
    for name in names or CHECKS:
        with tempfile.TemporaryDirectory() as work:
            CHECKS[name](Path(work), bars)
    bars.exit()


if __name__ == "__main__":
    main()
