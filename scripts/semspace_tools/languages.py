"""Word boundaries, wrapped text, unknown words and the untrained scorer beyond English."""

import csv
import json
import lzma
import os
import re
import subprocess
import textwrap
from pathlib import Path

import numpy as np
from scipy.stats import pearsonr, spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer

from .harness import Bars, build, data_folder, run

# The peer is the best of these, and is fitted on the very sentences that it scores.
PEER_NGRAMS = [(1, 3), (2, 4), (3, 5)]
# Debian's packages fortunes-pl and fortunes-zh have sayings, jokes and verse.
FORTUNES = Path(os.environ.get("FORTUNES", "/usr/share/games/fortunes"))


def printed(*arguments: object) -> list[str]:
    ran = subprocess.run(["semspace", *map(str, arguments)], capture_output=True, text=True, check=True)
    return ran.stdout.splitlines()


def spans(words: list[str]) -> set[tuple[int, int]]:
    """Where each word starts and ends, counting all but the punctuation."""
    lengths = [len(re.sub(r"[^\w\u0e31-\u0e4e]", "", word)) for word in words]
    ends = np.cumsum(lengths).tolist()
    return {(end - length, end) for length, end in zip(lengths, ends, strict=True) if length}


def word_f1(treebank: Path, work: Path) -> float:
    blocks = lzma.decompress(treebank.read_bytes()).decode().strip().split("\n\n")
    sentences = [block.splitlines() for block in blocks]
    texts = [next(line[9:] for line in lines if line.startswith("# text = ")) for lines in sentences]
    (work / "texts.txt").write_text("\n".join(texts))
    gold = [spans([line.split("\t")[1] for line in lines if re.match(r"\d+\t", line)]) for lines in sentences]
    found = [spans(line.split()) for line in printed("tokens", work / "texts.txt", "--format", "plain")]
    shared = sum(len(own & right) for own, right in zip(found, gold, strict=True))
    return 2 * shared / (sum(map(len, found)) + sum(map(len, gold)))


def check_wrapping(work: Path, bars: Bars) -> None:
    with lzma.open(data_folder() / "topics" / "pride-and-prejudice.txt.xz", "rt", encoding="utf-8-sig") as file:
        book = file.read()
    paragraphs = [" ".join(block.split()) for block in re.split(r"\n\s*\n", book)]

    def sentences(text: str) -> list[str]:
        (work / "book.txt").write_text(text)
        return printed("tokens", work / "book.txt", "--document", "sentence")

    unwrapped = sentences("\n\n".join(paragraphs))
    print(f"      the book has {len(unwrapped)} sentences")
    versions = {"as published": book}
    for width in (40, 72, 100):
        wrapped = [textwrap.fill(paragraph, width, break_on_hyphens=False) for paragraph in paragraphs]
        versions[f"at {width} columns"] = "\n\n".join(wrapped)
    for name, text in versions.items():
        bars.at_most(f"the book {name}: sentences that it loses", len(set(unwrapped) - set(sentences(text))), 15)


def small_models(corpus: Path, language: str, work: Path) -> Path:
    pipeline = work / f"{language}.toml"
    pipeline.write_text(
        f'[corpus.text]\nfiles = [{json.dumps(str(corpus))}]\nlanguage = "{language}"\ndocument = "block"\n'
        '[model.words]\nkind = "wordspace"\ncorpus = "text"\n'
        '[model.plain]\nkind = "wordspace"\ncorpus = "text"\nsubwords = false\n'
        '[scorer.best]\nmodels = "words"\n'
    )
    return Path(build(pipeline, work / language).report["folder"])


def fortunes(files: list[Path], to: Path) -> Path:
    text = "".join(file.read_text(errors="ignore") for file in files if file.suffix not in (".dat", ".u8"))
    to.write_text(re.sub(r"\x1b\[[0-9;]*m|^%$", "", text, flags=re.MULTILINE))
    return to


def peer_pearson(pairs: Path, sizes: tuple[int, int]) -> float:
    with pairs.open(newline="") as file:
        first, second, gold = zip(*csv.reader(file), strict=True)
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=sizes, sublinear_tf=True).fit(first + second)
    cosines = vectorizer.transform(first).multiply(vectorizer.transform(second)).sum(axis=1)
    return float(pearsonr(np.ravel(cosines), np.array(gold, float)).statistic)


def check_word_pairs(release: Path, bars: Bars) -> None:
    pairs = data_folder() / "languages" / "wordsim353-de.txt"
    gold = [float(line.split()[-1]) for line in pairs.read_text().splitlines()[1:]]
    spearman = {}
    for name in ("plain", "words"):
        scores = [json.loads(line) for line in printed("score", release / f"{name}.ssm", pairs, "--json")]
        spearman[name] = float(spearmanr([pair["score"] for pair in scores], gold).statistic)
    scored = np.mean([pair["unknown_texts"] == 0 for pair in scores])
    bars.at_least("de: share of WordSim-353 that is scored", float(scored), 0.95)
    bars.at_least("de: Spearman of all its pairs, against no n-grams", spearman["words"], spearman["plain"])


def check(work: Path, bars: Bars) -> None:
    folder = data_folder() / "languages"
    bars.at_least("th: word F1", word_f1(folder / "th_pud.conllu.xz", work), 0.80)
    bars.at_least("zh: word F1", word_f1(folder / "zh_pud.conllu.xz", work), 0.70)
    check_wrapping(work, bars)
    corpora = {
        "de": folder / "novels-de.tar.xz",
        "pl": fortunes(sorted((FORTUNES / "pl").iterdir()), work / "pl.txt"),
        "zh": fortunes([FORTUNES / "chinese"], work / "zh.txt"),
    }
    for language, corpus in corpora.items():
        release = small_models(corpus, language, work)
        pairs = folder / f"stsb-{language}-dev.csv"
        own = run("semspace", "eval", release / "best.ssm", pairs, "--json").report["mean"]
        peer = max(peer_pearson(pairs, sizes) for sizes in PEER_NGRAMS)
        bars.at_least(f"{language}: untrained best, against tf-idf of character n-grams", own, peer)
        if language == "de":
            check_word_pairs(release, bars)
