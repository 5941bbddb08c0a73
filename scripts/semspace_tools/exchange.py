"""Has other tools read semspace's exports, and semspace read gensim's and pyarrow's."""

import csv
import json
import subprocess
import tempfile
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyLDAvis
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import save_facebook_model
from safetensors.numpy import load_file
from scipy.io import mmread

from .container import Container
from .harness import Bars, build, run

PIPELINE = """
corpus.text.files = ["corpus.txt"]
[model]
w2v = { kind = "word2vec", corpus = "text", min_count = 2, dim = 20, epochs = 30, sample = 0 }
small = { kind = "wordspace", corpus = "text", min_count = 2, dim = 20, precision = "int8" }
tfidf = { kind = "tfidf", corpus = "text", min_count = 2 }
pmi = { kind = "pmi", corpus = "text", min_count = 2 }
topics = { kind = "lda", corpus = "text", min_count = 2, topics = 6, sweeps = 20, held_out = 0 }
"""
DOCUMENTS = """
corpus.c = { files = "in.parquet", text = "post.body", id = "key", keep = ["at", "day", "post.stars"], where = "key>9" }
model.lsa = { kind = "lsa", corpus = "c", min_count = 2, dim = 8, documents = true }
"""


def export(artifact: Path, file: Path, format_name: str, *flags: str) -> Path:
    run("semspace", "export", artifact, file, "--format", format_name, *flags)
    return file


def labels(file: Path, suffix: str) -> list[str]:
    return file.with_suffix(suffix).read_text().splitlines()


def check_vectors(artifact: Path, work: Path, bars: Bars) -> None:
    model = Container(artifact)
    found = {}
    for name, is_binary in [("word2vec-text", False), ("word2vec-binary", True)]:
        loaded = KeyedVectors.load_word2vec_format(export(artifact, work / "v.gz", name), binary=is_binary)
        found[f"gensim, {name}"] = loaded.index_to_key, loaded.vectors
    file = export(artifact, work / "a.npy", "npy")
    found["NumPy"] = labels(file, ".vocab.txt"), np.load(file, mmap_mode="r")
    file = export(artifact, work / "b.safetensors", "safetensors")
    found["safetensors"] = labels(file, ".vocab.txt"), load_file(file)["embeddings"]
    file = export(artifact, work / "c.tsv", "projector")
    found["NumPy, projector"] = labels(file, ".metadata.tsv"), np.loadtxt(file, np.float32, delimiter="\t")
    for name, (words, vectors) in found.items():
        is_same = words == model.words() and np.array_equal(vectors, model.vectors())
        bars.at_most(f"{artifact.stem} differs in {name}", not is_same, 0)
    halves = [
        np.load(export(artifact, work / "a.npy", "npy", "--precision", "f16")),
        load_file(export(artifact, work / "b.safetensors", "safetensors", "--precision", "f16"))["embeddings"],
    ]
    is_same = all(np.array_equal(half, model.vectors().astype(np.float16)) for half in halves)
    bars.at_most(f"{artifact.stem} differs in f16", not is_same, 0)


def check_matrix(artifact: Path, work: Path, bars: Bars) -> None:
    file = export(artifact, work / "m.mtx", "matrix-market")
    matrix = mmread(file).astype(np.float32)
    bars.at_most(f"{artifact.stem} in SciPy", abs(matrix - Container(artifact).matrix()).max(), 0)
    shape = len(labels(file, ".rows.txt")), len(labels(file, ".columns.txt"))
    bars.at_most(f"{artifact.stem}: labels do not fit", shape != matrix.shape, 0)


def check_topics(artifact: Path, work: Path, bars: Bars) -> None:
    arguments = json.loads(export(artifact, work / "topics.json", "ldavis").read_text())
    prepared = pyLDAvis.prepare(**arguments, sort_topics=False, n_jobs=1)
    model = Container(artifact)
    counts, words = model.topic_counts().toarray(), model.words()
    shares = prepared.topic_coordinates["Freq"].to_numpy() / 100
    bars.at_most("pyLDAvis: the topics' shares", abs(shares - counts.sum(axis=0) / counts.sum()).max(), 1e-9)
    smoothed = counts + model.meta["model"]["beta"]
    expected = np.log(smoothed / smoothed.sum(axis=0))
    shown = prepared.topic_info[prepared.topic_info["Category"] != "Default"].itertuples()
    errors = [
        row.logprob - expected[words.index(row.Term), int(row.Category.removeprefix("Topic")) - 1] for row in shown
    ]
    bars.at_most("pyLDAvis: the words' log-probabilities", np.abs(errors).max(), 1e-4)


def check_gensim(corpus: Path, work: Path, bars: Bars) -> None:
    """Its vectors keep their values, their neighbours and their answers to analogies."""
    sentences = [line.split() for line in run("semspace", "tokens", corpus).output.splitlines()]
    vectors = Word2Vec(sentences, vector_size=20, min_count=2, sg=1, epochs=30, workers=1).wv
    words, artifact = vectors.index_to_key, work / "gensim.ssm"
    for name, options in [("g.bin.bz2", {"binary": True}), ("g.txt.gz", {}), ("glove.txt", {"write_header": False})]:
        vectors.save_word2vec_format(str(work / name), **options)
        run("semspace", "import", work / name, artifact)
        model = Container(artifact)
        is_same = model.words() == words and np.array_equal(model.vectors(), vectors.vectors)
        bars.at_most(f"gensim's {name} differs once imported", not is_same, 0)
    near = [line.split()[0] for line in run("semspace", "neighbors", artifact, words[50]).output.splitlines()]
    bars.at_most("neighbours differ from gensim's", near != [word for word, _ in vectors.most_similar(words[50])], 0)
    questions = [words[n : n + 3] for n in range(0, 300, 3)]
    lines = [f"{a} {b} {c} {vectors.most_similar([b, c], [a])[0][0]}\n" for a, b, c in questions]
    (work / "questions.txt").write_text(": gensim\n" + "".join(lines))
    result = run("semspace", "eval", artifact, work / "questions.txt", "--json").report["analogies"][0]
    bars.at_least("analogies answered as gensim does", result["correct"], len(questions))


def check_documents(corpus: Path, work: Path, bars: Bars) -> None:
    """Typed and nested columns from pyarrow go in, and each format's table comes out with the stored vectors."""
    moment, lines = datetime(2026, 3, 2, 10, tzinfo=UTC), [*corpus.read_text().splitlines(), None]
    records = [
        {"key": n, "at": moment, "day": date(2026, 3, 2), "post": {"body": line, "stars": n / 2}}
        for n, line in enumerate(lines)
    ]
    pq.write_table(pa.Table.from_pylist(records), work / "in.parquet", row_group_size=100)
    (work / "documents.toml").write_text(DOCUMENTS)
    artifact = Path(build(work / "documents.toml", work / "documents").report["folder"]) / "lsa.ssm"
    vectors = Container(artifact)["index_vectors"].reshape(-1, 8)[:-1]
    expected = [[str(n), "2026-03-02T10:00:00Z", "2026-03-02", n / 2] for n in range(10, len(lines))]
    with export(artifact, work / "d.csv", "csv").open(newline="") as file:
        cells = list(csv.DictReader(file))
    tables = {
        "pyarrow": pq.read_table(export(artifact, work / "d.parquet", "parquet")).to_pylist(),
        "JSON Lines": [
            json.loads(line) for line in export(artifact, work / "d.jsonl", "jsonl").read_text().splitlines()
        ],
        "CSV": [row | {"vector": [row[f"dim_{n}"] for n in range(8)]} for row in cells],
    }
    for name, rows in tables.items():
        labels = [[row["id"], row["at"], row["day"], float(row["post.stars"])] for row in rows]
        is_same = labels == expected and np.array_equal(np.array([row["vector"] for row in rows[:-1]], "f4"), vectors)
        bars.at_most(f"documents differ in {name}", not is_same or not rows[-1]["reason"], 0)


def check_fasttext(corpus: Path, work: Path, bars: Bars) -> None:
    """A text of one word has that word's vector if the words are summed."""
    sentences = [line.lower().split() for line in corpus.read_text().splitlines()]
    model = FastText(sentences, vector_size=12, min_count=2, bucket=5000, min_n=1, max_n=5, workers=1)
    save_facebook_model(model, str(work / "fasttext.bin"))
    run("semspace", "import", work / "fasttext.bin", work / "fasttext.ssm", "--weighting", "sum")
    imported = Container(work / "fasttext.ssm")
    bars.at_most("fastText: known words", np.abs(imported.vectors() - model.wv[imported.words()]).max(), 1e-6)
    unknown = ["rainstorms", "größenwahn", "книга", "q"]
    (work / "unknown.txt").write_text("\n".join(unknown))
    command = ["semspace", "embed", str(work / "fasttext.ssm"), str(work / "unknown.txt"), "--json"]
    found = np.array([json.loads(line)["vector"] for line in subprocess.check_output(command).splitlines()])
    bars.at_most("fastText: unknown words", np.abs(found - model.wv[unknown]).max(), 1e-6)


def check(work: Path, bars: Bars) -> None:
    run("semspace", "demo", work / "demo")
    (work / "demo" / "check.toml").write_text(PIPELINE)
    release = Path(build(work / "demo" / "check.toml", work / "out").report["folder"])
    for name in ("w2v", "small"):
        check_vectors(release / f"{name}.ssm", work, bars)
    for name in ("tfidf", "pmi"):
        check_matrix(release / f"{name}.ssm", work, bars)
    check_topics(release / "topics.ssm", work, bars)
    check_gensim(work / "demo" / "corpus.txt", work, bars)
    check_fasttext(work / "demo" / "corpus.txt", work, bars)
    check_documents(work / "demo" / "corpus.txt", work, bars)


if __name__ == "__main__":
    results = Bars()
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder), results)
    results.exit()
