"""Builds pipelines/spaces.toml at full size, and holds its quality against the bars."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from .harness import SPACES, Bars, build, data_folder, median, run


def evaluate(artifact: Path, *sets: Path) -> Any:
    return run("semspace", "eval", artifact, *sets, "--json").report


def check(work: Path, bars: Bars) -> None:
    data = data_folder()
    built = build(SPACES, work / "out", "--memory", "1G")
    release, sts = Path(built.report["folder"]), data / "sts" / "2012-test"
    print(f"built in {built.seconds:.0f} s")
    bars.at_most("peak memory, MiB", built.peak_mib, 1024)

    word_sets = [data / "wordsim" / name for name in ("EN-WS-353-ALL.txt", "EN-MEN-TR-3k.txt")]
    words = evaluate(release / "words.ssm", sts, *word_sets)
    bars.at_least("words: WordSim-353 Spearman", words["word_sets"][0]["spearman"], 0.66)
    bars.at_least("words: MEN Spearman", words["word_sets"][1]["spearman"], 0.70)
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

    pair = work / "pair.txt"
    pair.write_text("A woman is slicing an onion in the kitchen.\tSomeone is cutting vegetables for dinner.\n")
    for name in ("lsa", "words", "topics"):
        ran = median([run("semspace", "score", release / f"{name}.ssm", pair) for _ in range(21)])
        bars.at_most(f"{name}: open and score one pair, ms", 1000 * ran.seconds, 20)

    tight = build(SPACES, work / "tight", "--memory", "192M", "--threads", "7")
    bars.at_most("peak memory with --memory 192M --threads 7, MiB", tight.peak_mib, 192)
    differing = [
        n for n, a in tight.report["artifacts"].items() if a["blake3"] != built.report["artifacts"][n]["blake3"]
    ]
    bars.at_most("artifacts that differ under that budget", len(differing), 0)


def main() -> None:
    argparse.ArgumentParser("scripts/accept", description=__doc__).parse_args()
    bars = Bars()
    with tempfile.TemporaryDirectory() as work:
        check(Path(work), bars)
    bars.exit()


if __name__ == "__main__":
    main()
