"""Runs semspace beside its peers on the same input, and prints times, memory, quality and ratios."""

import argparse
import bz2
import gzip
import lzma
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import search, spread
from .harness import ANNOTATOR, SPACES, WORD2VEC, Bars, Ran, build, data_folder, median, run, scorers, word_quality

TARGET_LIKELIHOOD = -8.87


@dataclass
class Bench:
    work: Path
    bars: Bars
    repeats: int

    def text(self, name: str) -> Path:
        path = self.work / f"{name}.txt"
        with lzma.open(data_folder() / "corpora" / f"{name}.txt.xz") as packed, path.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return path

    def build(self, model: str, settings: dict[str, object], keep: tuple[str, ...] = ()) -> Ran:
        """Builds one model, after emptying the cache of all but the stages in `keep`."""
        for file in (self.work / "out" / "cache").glob("*.ssc"):
            if not file.name.startswith(keep):
                file.unlink()
        shutil.rmtree(self.work / "out" / "candidates", ignore_errors=True)
        pipeline = WORD2VEC if model == "word2vec" else SPACES
        return build(pipeline, self.work / "out", "--only", model, "--threads", "2", settings=settings)

    def timed(self, model: str, settings: dict[str, object], keep: tuple[str, ...] = ()) -> Ran:
        return median([self.build(model, settings, keep) for _ in range(self.repeats)])

    def tokens(self, file: Path, *flags: str) -> Ran:
        return median([run("semspace", "tokens", file, *flags, into=Path(os.devnull)) for _ in range(self.repeats)])

    def on_one_core(self, *arguments: str | Path) -> float:
        """The seconds that a command takes."""
        command = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), "semspace"]
        return median([run(*command, *arguments, into=Path(os.devnull)) for _ in range(self.repeats)]).seconds

    def token_ids(self) -> Path:
        return next((self.work / "out" / "cache").glob("corpus-*"))

    def compare(self, name: str, ours: Ran, peer_name: str, theirs: Ran, bar: float) -> None:
        seconds = theirs.report["seconds"]
        print(f"\n{name}\n      semspace      {ours.seconds:7.1f} s {ours.peak_mib:7.0f} MiB")
        print(f"      {peer_name:13} {seconds:7.1f} s {theirs.peak_mib:7.0f} MiB   {theirs.output.strip()}")
        self.bars.at_least(f"{name}: times as fast as {peer_name}", seconds / ours.seconds, bar)


def peer(name: str, *arguments: Path | str) -> Ran:
    return run(sys.executable, "-m", "semspace_tools.peers", name, *arguments)


def squares(ours: Ran, model: str) -> float:
    return float(ours.report["artifacts"][model]["metrics"]["sum_of_squared_singular_values"])


def lsa(bench: Bench) -> None:
    text = bench.text("europarl-en")
    ours = bench.timed("lsa", {"corpus.europarl.files": [str(text)]})
    bench.compare("LSA", ours, "scikit-learn", peer("lsa", text), 8)
    bench.bars.at_most("LSA: peak memory, MiB", ours.peak_mib, 1024)
    theirs = peer("svd", next((bench.work / "out" / "cache").glob("tfidf-*"))).report
    bench.bars.at_least("LSA: squared singular values, on the same matrix", squares(ours, "lsa"), theirs["squares"])


def wordspace(bench: Bench) -> None:
    bench.build("words", {"model.words.max_passes": 2})
    ours, theirs = bench.timed("words", {}, keep=("shards", "corpus")), peer("wordspace", bench.token_ids())
    bench.compare("Word space", ours, "SciPy", theirs, 5)
    bench.bars.at_least("Word space: squared singular values", squares(ours, "words"), theirs.report["squares"])


def lda(bench: Bench) -> None:
    """A first run finds the sweep that meets the target. The chain is the same in the timed runs."""
    settings: dict[str, object] = {"model.topics.held_out": 0}
    first = bench.build("topics", settings | {"model.topics.sweeps": 150, "model.topics.trace_every": 5})
    trace = first.report["artifacts"]["topics"]["metrics"]["trace"]
    sweeps = next(point["sweep"] for point in trace if point["log_likelihood"] >= TARGET_LIKELIHOOD)
    ours = bench.timed("topics", settings | {"model.topics.sweeps": sweeps}, keep=("shards", "corpus"))
    bench.compare("LDA", ours, "tomotopy", peer("lda", bench.token_ids(), str(TARGET_LIKELIHOOD)), 2.5)
    reached = ours.report["artifacts"]["topics"]["metrics"]["log_likelihood"]
    bench.bars.at_least(f"LDA: log-likelihood per token at sweep {sweeps}", reached, TARGET_LIKELIHOOD)


def word2vec(bench: Bench) -> None:
    """From text to artifact. gensim's vectors are imported, so that one program scores both."""
    text, tokens, vectors = bench.text("simplewiki"), bench.work / "tokens.txt", bench.work / "gensim.bin"
    run("semspace", "tokens", text, "--document", "block", into=tokens)
    theirs = peer("word2vec", tokens, vectors)
    run("semspace", "import", vectors, vectors.with_suffix(".ssm"))
    their_quality = word_quality(vectors.with_suffix(".ssm"))
    for name, reproducible in [("word2vec", False), ("Reproducible word2vec", True)]:
        ours = bench.timed(
            "word2vec", {"corpus.simplewiki.files": [str(text)], "model.word2vec.reproducible": reproducible}
        )
        bench.compare(name, ours, "gensim", theirs, 3)
        for test, figure in word_quality(Path(ours.report["folder"]) / "word2vec.ssm").items():
            bench.bars.at_least(
                f"{name}: {test} (gensim {their_quality[test]:.3f})", figure, their_quality[test] - 0.02
            )


def wikipedia(bench: Bench) -> None:
    """The sample dump's pages, repeated to over 100 MB in one bzip2 stream."""
    xml = bz2.decompress(next((data_folder() / "formats" / "mediawiki").glob("enwiki-latest*")).read_bytes())
    start, end, dump = xml.index(b"<page>"), xml.rindex(b"</page>") + len(b"</page>"), bench.work / "dump.xml.bz2"
    with bz2.open(dump, "wb") as out:
        out.writelines([xml[:start], *[xml[start:end]] * (100_000_000 // (end - start) + 1), xml[end:]])
    bench.compare("Wikipedia", bench.tokens(dump), "gensim", peer("wikipedia", dump), 8)


def wacky(bench: Bench) -> None:
    """Each sample repeated to 500 MB."""
    folder, text = data_folder() / "formats" / "wacky", bench.work / "wacky.txt"
    six = gzip.decompress((folder / "ukwac_dep_parsed.gz").read_bytes())
    for name, sample in [("6 columns", six), ("3 columns in Latin-1", (folder / "dewac-sample.txt").read_bytes())]:
        with text.open("wb") as out:
            out.writelines([sample] * (500_000_000 // len(sample)))
        for form in ("word", "lemma::pos"):
            speed = text.stat().st_size / 1e6 / bench.tokens(text, "--token", form).seconds
            bench.bars.at_least(f"WaCky, {name}, as {form}: MB/s", speed, 150)


def annotator(bench: Bench) -> None:
    """Training on two cores. Then whole processes on one, from the raw text of simplewiki's first 20 MB."""
    built = build(ANNOTATOR, bench.work / "out", "--only", "english", "--threads", "2")
    artifact, text, conllu = (
        Path(built.report["folder"]) / "english.ssm",
        bench.text("simplewiki"),
        bench.work / "conllu",
    )
    print(f"\nAnnotator\n      trained in {built.peak_mib:.0f} MiB")
    bench.bars.at_most("Annotator: training, s", built.seconds, 300)
    bench.bars.at_most("Annotator: artifact, MB", artifact.stat().st_size / 1e6, 25)
    os.truncate(text, 20_000_000)
    run("semspace", "annotate", artifact, text, into=conllu)
    with conllu.open() as lines:
        ids = Counter(line.partition("\t")[0] for line in lines if line[0].isdigit())
    sentences, words = ids["1"], sum(count for number, count in ids.items() if number.isdigit())
    print(f"      {sentences} sentences, {words} words")
    tagging, parsing = (bench.on_one_core("annotate", *flags, artifact, text) for flags in (["--no-parse"], []))
    bench.bars.at_least("Annotator: words tagged and lemmatized a second", words / tagging, 400_000)
    bench.bars.at_least("Annotator: sentences tagged and parsed a second", sentences / parsing, 2000)


def scoring(bench: Bench) -> None:
    """Whole processes on one core, from the raw text of all scored STS pairs."""
    rows = []
    for file in sorted((data_folder() / "sts").glob("*/*.input.*.txt")):
        gold = file.with_name(file.name.replace(".input.", ".gs.")).read_bytes().splitlines()
        lines = zip(file.read_bytes().splitlines(), gold, strict=False)
        rows += [b"\t".join(line.split(b"\t")[:2]) + b"\n" for line, score in lines if score.strip()]
    print(f"\nScoring\n      {len(rows)} pairs, {sum(len(row.split()) for row in rows) / len(rows):.0f} words each")
    words, pairs = Path(bench.build("words", {}).report["folder"]) / "words.ssm", bench.work / "pairs.tsv"
    for artifact, copies, bar in [(Path(scorers("best")["folder"]) / "best.ssm", 1, 3000), (words, 20, 200_000)]:
        pairs.write_bytes(b"".join(rows * copies))
        speed = copies * len(rows) / bench.on_one_core("score", artifact, pairs)
        bench.bars.at_least(f"Scoring: pairs a second by {artifact.stem}", speed, bar)


def similar(bench: Bench) -> None:
    print("\nSearch")
    search.speed(bench.work, bench.bars)


def dask(bench: Bench) -> None:
    spread.race(bench.work, bench.bars, bench.repeats)


WORKLOADS: dict[str, Callable[[Bench], None]] = {
    workload.__name__: workload
    for workload in [lsa, wordspace, lda, word2vec, wikipedia, wacky, annotator, scoring, similar, dask]
}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}; the default is all")
    parser.add_argument("--repeats", type=int, default=3, help="runs of semspace to take the median of")
    arguments, bars = parser.parse_args(), Bars()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {', '.join(sorted(unknown))}")
    # Two cores for everybody, on whatever kernels their BLAS finds best.
    os.environ.update(OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2")
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    for name in arguments.workloads or WORKLOADS:
        with tempfile.TemporaryDirectory() as work:
            WORKLOADS[name](Bench(Path(work), bars, arguments.repeats))
    bars.exit()


if __name__ == "__main__":
    main()
