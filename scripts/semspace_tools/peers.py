"""The peers, each run as a process of its own: `python -m semspace_tools.peers SECONDS NAME ARGUMENT...`.

Each prints one JSON object. `seconds` leaves out imports, and loading what the workload starts from. A
peer that is not done within SECONDS is stopped there.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from . import frames, mkl, samplers, token_ids
from .clock import Clock, Overdue, Report
from .container import Container
from .token_ids import FIRST_TOKEN


def _factorize(matrix: sparse.csr_matrix) -> Report:
    values = randomized_svd(matrix, 250, n_iter=5, n_oversamples=10, random_state=1)[1]
    return {"shape": matrix.shape, "cells": matrix.nnz, "squares": float(np.square(values, dtype=np.float64).sum())}


def tfidf(clock: Clock, text: str) -> Report:
    with clock.running(), open(text, encoding="utf-8") as lines:
        matrix = TfidfVectorizer(min_df=5, dtype=np.float32).fit_transform(line for line in lines if line != "\n")
    return {"shape": matrix.shape, "cells": matrix.nnz}


def lsa(clock: Clock, tokens: str) -> Report:
    vectorizer = TfidfVectorizer(min_df=5, dtype=np.float32, analyzer=str.split)
    with clock.running(), open(tokens, encoding="utf-8") as lines:
        return _factorize(vectorizer.fit_transform(line for line in lines if line != "\n"))


def gensim_lsa(clock: Clock, tokens: str) -> Report:
    """With its defaults, which read the matrix once."""
    from gensim.corpora import Dictionary
    from gensim.models import LsiModel, TfidfModel

    with clock.running():
        with open(tokens, encoding="utf-8") as lines:
            words = Dictionary(map(str.split, lines))
        words.filter_extremes(no_below=5, no_above=1.0, keep_n=None)
        weights = TfidfModel(dictionary=words, wglobal=lambda held, total: 1 + np.log((1 + total) / (1 + held)))
        with open(tokens, encoding="utf-8") as lines:
            rows = (weights[words.doc2bow(line.split())] for line in lines)
            model = LsiModel(rows, num_topics=250, id2word=words, dtype=np.float32, random_seed=1)
    return {"squares": float(np.square(model.projection.s, dtype=np.float64).sum())}


def positive_pmi(tokens: NDArray[np.uint32], words: int, features: int, window: int) -> sparse.csr_matrix:
    ids, sentence = (tokens % FIRST_TOKEN).astype(np.int32), np.cumsum(tokens >= FIRST_TOKEN, dtype=np.int32)
    # How often one word stands before another gives the contexts of both sides.
    before = sparse.csr_matrix((words, words), dtype=np.float32)
    for gap in range(1, window + 1):
        same = sentence[gap:] == sentence[:-gap]
        pairs = (ids[:-gap][same], ids[gap:][same])
        before += sparse.coo_matrix((np.ones(len(pairs[0]), np.float32), pairs), before.shape).tocsr()
    counts = sparse.hstack([before.T.tocsr()[:, :features], before[:, :features]], format="csr")
    rows = np.asarray(counts.sum(axis=1, dtype=np.float64)).ravel()
    contexts = np.asarray(counts.sum(axis=0, dtype=np.float64)).ravel()
    expected = np.repeat(rows, np.diff(counts.indptr)) * (contexts / contexts.sum())[counts.indices]
    counts.data = np.log(counts.data / expected).clip(min=0).astype(np.float32)
    counts.eliminate_zeros()
    return counts


def wordspace(clock: Clock, corpus: str) -> Report:
    """From semspace's own token ids."""
    file = Container(Path(corpus))
    tokens, _ = token_ids.read(Path(corpus))
    with clock.running():
        return _factorize(positive_pmi(tokens, len(file["word_counts"]), features=20_000, window=3))


def word2vec(clock: Clock, text: str, out: str) -> Report:
    """From semspace's own tokens, an article a line. Saving is not timed."""
    from gensim.models import Word2Vec

    with clock.running():
        model = Word2Vec(
            corpus_file=text, sg=1, vector_size=300, window=5, negative=5, sample=1e-4, min_count=5, epochs=3, workers=2
        )
    model.wv.save_word2vec_format(out, binary=True)
    return {"words": len(model.wv)}


def fasttext(clock: Clock, text: str) -> Report:
    """The same, without subwords. Its time includes saving."""
    flags = "-dim 300 -ws 5 -neg 5 -t 1e-4 -minCount 5 -epoch 3 -thread 2 -minn 0 -maxn 0 -bucket 0 -verbose 0"
    with clock.running():
        subprocess.run(["fasttext", "skipgram", "-input", text, "-output", text, *flags.split()], check=True)
    return {}


def wikipedia(clock: Clock, dump: str) -> Report:
    from gensim.corpora import WikiCorpus

    with clock.running():
        lengths = [len(text) for text in WikiCorpus(dump, processes=2, dictionary={}).get_texts()]
    return {"articles": len(lengths), "tokens": sum(lengths)}


PEERS: list[Callable[..., Report]] = [tfidf, lsa, gensim_lsa, wordspace, word2vec, fasttext, wikipedia]
PEERS += [samplers.tomotopy, samplers.mallet, samplers.judge]
PEERS += [frames.polars_tfidf, frames.polars_cooccurrences, mkl.mkl_svd]


def main() -> None:
    clock, chosen = Clock(float(sys.argv[1])), next(peer for peer in PEERS if peer.__name__ == sys.argv[2])
    try:
        report = chosen(clock, *sys.argv[3:])
    except Overdue:
        report = {"stopped": True}
    print(json.dumps({"seconds": clock.seconds} | report))


if __name__ == "__main__":
    main()
