"""The speeds of reading corpora, annotating and scoring."""

import bz2
import gzip
import os
from collections import Counter
from pathlib import Path

from .harness import ANNOTATOR, ROOT, build, data_folder, median, run, scorers
from .racing import Bench


def wikipedia(bench: Bench) -> None:
    """The sample dump's pages, repeated to over 100 MB in one bzip2 stream."""
    xml = bz2.decompress(next((data_folder() / "formats" / "mediawiki").glob("enwiki-latest*")).read_bytes())
    start, end, dump = xml.index(b"<page>"), xml.rindex(b"</page>") + len(b"</page>"), bench.work / "dump.xml.bz2"
    with bz2.open(dump, "wb") as out:
        out.writelines([xml[:start], *[xml[start:end]] * (100_000_000 // (end - start) + 1), xml[end:]])
    bench.compare("Wikipedia", bench.tokens(dump), {"gensim": bench.peer("wikipedia", dump)}, 8)


def wacky(bench: Bench) -> None:
    """Each sample repeated to 500 MB."""
    folder, text = data_folder() / "formats" / "wacky", bench.work / "wacky.txt"
    six = gzip.decompress((folder / "ukwac_dep_parsed.gz").read_bytes())
    three = (folder / "dewac-sample.txt").read_bytes()
    for name, sample, encoding in [("6 columns", six, "utf-8"), ("3 columns in Latin-1", three, "latin1")]:
        with text.open("wb") as out:
            out.writelines([sample] * (500_000_000 // len(sample)))
        for form in ("word", "lemma::pos"):
            speed = text.stat().st_size / 1e6 / bench.tokens(text, "--token", form, "--encoding", encoding).seconds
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
    if bench.baseline:
        pairs.write_bytes(b"".join(rows))
        _against_baseline(bench, bench.baseline, pairs)


def _against_baseline(bench: Bench, baseline: Path, pairs: Path) -> None:
    """Both programs score on two cores with the `best` that the earlier one has built. Brief training is enough."""
    flags = ["--only", "best", "--set", "model.word2vec.epochs=1", "--json"]
    built = run(baseline, "build", ROOT / "pipelines" / "best.toml", "--out", bench.work / "baseline", *flags)
    artifact = Path(built.report["folder"]) / "best.ssm"
    rounds = [[run(program, "score", artifact, pairs) for program in (baseline, Path("semspace"))] for _ in range(5)]
    theirs, ours = (median(list(runs)) for runs in zip(*rounds, strict=True))
    print(f"      {ours.seconds:.2f} s, and {theirs.seconds:.2f} s for the baseline")
    bench.bars.at_least("Scoring: times as fast as the baseline", theirs.seconds / ours.seconds, 2)
    differing = sum(a != b for a, b in zip(ours.output.split(), theirs.output.split(), strict=True))
    bench.bars.at_most("Scoring: scores that differ from the baseline's", differing, 0)
