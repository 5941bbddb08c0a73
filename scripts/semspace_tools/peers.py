"""The peers, each run as a process of its own: `python -m semspace_tools.peers NAME ARGUMENT...`.

Each prints one JSON object. `seconds` leaves out imports, and loading what the workload starts from.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from .container import Container
from .likelihood import ALPHA_SUM, BETA, TOPICS, log_likelihood

Report = dict[str, Any]
FIRST_TOKEN = 1 << 31


def _factorize(matrix: sparse.csr_matrix) -> Report:
    values = randomized_svd(matrix, 250, n_iter=5, n_oversamples=10, random_state=1)[1]
    return {"shape": matrix.shape, "cells": matrix.nnz, "squares": float(np.square(values, dtype=np.float64).sum())}


def lsa(text: str) -> Report:
    start = time.perf_counter()
    with open(text, encoding="utf-8") as lines:
        matrix = TfidfVectorizer(min_df=5, dtype=np.float32).fit_transform(line for line in lines if line != "\n")
    return _factorize(matrix) | {"seconds": time.perf_counter() - start}


def svd(matrix: str) -> Report:
    """scikit-learn's accuracy on the very matrix that semspace factorizes."""
    return _factorize(Container(Path(matrix)).matrix())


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


def wordspace(corpus: str) -> Report:
    """From semspace's own token ids."""
    file = Container(Path(corpus))
    tokens, start = file["tokens"].copy(), time.perf_counter()
    matrix = positive_pmi(tokens, len(file["word_counts"]), features=20_000, window=3)
    return _factorize(matrix) | {"seconds": time.perf_counter() - start}


def lda(corpus: str, target: str) -> Report:
    """Trains on semspace's own token ids until the target is met. Measuring is not timed."""
    import tomotopy

    file = Container(Path(corpus))
    words, ids = np.array(file.words(), dtype=object), file["tokens"] % FIRST_TOKEN
    model = tomotopy.LDAModel(k=TOPICS, alpha=ALPHA_SUM / TOPICS, eta=BETA, seed=1)
    model.optim_interval = 0
    for document in np.split(ids, file["offsets"][1:-1].astype(np.int64)):
        if len(document) >= 20:
            model.add_doc(words[document].tolist())
    seconds, sweeps, reached = 0.0, 0, -np.inf
    while reached < float(target) and sweeps < 1000:
        step = 20 if reached < float(target) - 0.1 else 5
        start = time.perf_counter()
        model.train(step, workers=2)
        seconds, sweeps = seconds + time.perf_counter() - start, sweeps + step
        reached = log_likelihood([d.words for d in model.docs], [d.topics for d in model.docs], len(words))
    return {
        "seconds": seconds,
        "sweeps": sweeps,
        "log_likelihood": reached,
        "its_own": model.ll_per_word,
        "tokens": model.num_words,
    }


def word2vec(text: str, out: str) -> Report:
    """From semspace's own tokens, an article a line. Saving is not timed."""
    from gensim.models import Word2Vec

    start = time.perf_counter()
    model = Word2Vec(
        corpus_file=text, sg=1, vector_size=300, window=5, negative=5, sample=1e-4, min_count=5, epochs=3, workers=2
    )
    seconds = time.perf_counter() - start
    model.wv.save_word2vec_format(out, binary=True)
    return {"seconds": seconds, "words": len(model.wv)}


def wikipedia(dump: str) -> Report:
    from gensim.corpora import WikiCorpus

    start = time.perf_counter()
    lengths = [len(text) for text in WikiCorpus(dump, processes=2, dictionary={}).get_texts()]
    return {"seconds": time.perf_counter() - start, "articles": len(lengths), "tokens": sum(lengths)}


PEERS: list[Callable[..., Report]] = [lsa, svd, wordspace, lda, word2vec, wikipedia]

if __name__ == "__main__":
    chosen = next(peer for peer in PEERS if peer.__name__ == sys.argv[1])
    print(json.dumps(chosen(*sys.argv[2:])))
