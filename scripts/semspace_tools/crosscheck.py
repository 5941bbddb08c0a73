"""Reads freshly built artifacts with the Python reader, and checks them against NumPy and scikit-learn."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import parquet
from sklearn.feature_extraction.text import TfidfVectorizer

from . import token_ids
from .container import Container
from .harness import Bars, build, run
from .likelihood import log_likelihood
from .peers import positive_pmi

PIPELINE = """
corpus.text.files = ["corpus.txt"]
[model]
tfidf = { kind = "tfidf", corpus = "text", min_count = 1, tf = "log" }
lsa = { kind = "lsa", corpus = "text", min_count = 1, tf = "log", dim = 20, tolerance = 1e-4, max_passes = 200 }
small = { kind = "lsa", corpus = "text", min_count = 1, dim = 20, precision = "int8" }
pmi = { kind = "pmi", corpus = "text", min_count = 1, features = 300 }
topics = { kind = "lda", corpus = "text", min_count = 1, stop_words = "none", topics = 1, alpha = 1, held_out = 0 }
"""


def check(work: Path, bars: Bars) -> None:
    run("semspace", "demo", work / "demo")
    (work / "demo" / "check.toml").write_text(PIPELINE)
    release = Path(build(work / "demo" / "check.toml", work / "out").report["folder"])
    files = {path.stem: Container(path) for path in release.glob("*.ssm")}
    words = files["tfidf"].words()
    bars.at_most("files that fail their checksums", sum(not file.is_intact() for file in files.values()), 0)
    bars.at_most("words not found in the table", sum(files["lsa"].find(w) != n for n, w in enumerate(words)), 0)

    lines = run("semspace", "tokens", work / "demo" / "corpus.txt").output.splitlines()
    texts = (work / "demo" / "corpus.txt").read_text().splitlines()
    for codec in ("snappy", "zstd", "gzip", "lz4", "none"):
        table = pyarrow.table(
            {"n": range(len(texts)), "body": [text.split() for text in texts] if codec == "none" else texts}
        )
        parquet.write_table(table, work / "table", compression=codec, row_group_size=100)
        differs = run("semspace", "tokens", work / "table").output.splitlines() != lines
        bars.at_most(f"PyArrow's Parquet ({codec}) differs from plain text", differs, 0)

    tfidf = TfidfVectorizer(analyzer=str.split, vocabulary=words, sublinear_tf=True).fit_transform(lines)
    bars.at_most("tf-idf against scikit-learn", abs(tfidf - files["tfidf"].matrix()).max(), 1e-6)

    _, values, right = np.linalg.svd(tfidf.toarray(), full_matrices=False)
    exact = right[:20].T * np.sqrt(values[:20])
    bars.at_most("LSA vectors against NumPy's SVD", abs(abs(exact) - abs(files["lsa"].vectors())).max(), 0.01)

    vectors, pair = files["small"].vectors() * files["small"]["weights"][:, None], work / "pair.txt"
    pair.write_text(f"{lines[0]}\t{lines[1]}\n")
    a, b = (vectors[[words.index(word) for word in line.split()]].sum(axis=0) for line in lines[:2])
    score = float(run("semspace", "score", release / "small.ssm", pair).output)
    bars.at_most("an int8 score against the format's formula", abs(score - a @ b / np.sqrt(a @ a * (b @ b))), 1e-5)

    corpus = Container(token_ids.index_in(work / "out" / "cache"))
    pmi = positive_pmi(token_ids.read(corpus.path)[0], len(words), features=300, window=3)
    interleaved = np.arange(600).reshape(2, 300).T.ravel()
    bars.at_most("PMI against SciPy", abs(pmi[:, interleaved] - files["pmi"].matrix()).max(), 1e-5)

    counts = files["topics"].topic_counts().toarray().ravel()
    bars.at_most("topic counts against word counts", abs(counts - corpus["word_counts"].astype(float)).max(), 0)
    documents = [np.array([words.index(word) for word in line.split()]) for line in lines]
    expected = log_likelihood(documents, [0 * d for d in documents], len(words), topic_count=1)
    found = files["topics"].meta["metrics"]["log_likelihood"]
    bars.at_most("the likelihood against the benchmark's formula", abs(found - expected), 1e-9)


if __name__ == "__main__":
    results = Bars()
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder), results)
    results.exit()
