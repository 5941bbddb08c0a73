"""The peers that count with Polars. Each starts from a file of tokens, a document a line."""

from typing import Any

import numpy as np
from scipy import sparse

from .clock import Clock, Report


def _tokens(file: str) -> Any:
    """A row for each token, with the numbers of its document and its word."""
    import polars as pl

    lines = pl.scan_csv(file, has_header=False, separator="\x01", quote_char=None, schema={"word": pl.String})
    words = lines.drop_nulls().with_row_index("document").with_columns(pl.col("word").str.split(" ")).explode("word")
    return words.with_columns(pl.col("word").cast(pl.Categorical).to_physical()).collect(engine="streaming")


def polars_tfidf(clock: Clock, file: str) -> Report:
    """SciPy adds up a row's repeated words sooner than `group_by` or NumPy's sort does."""
    import polars as pl
    from sklearn.preprocessing import normalize

    with clock.running():
        tokens = _tokens(file)
        lengths = tokens.select(pl.col("document").rle().struct.field("len")).to_series().to_numpy()
        offsets = np.append(0, np.cumsum(lengths)).astype(np.int32)
        words = tokens["word"].to_numpy().astype(np.int32)
        counts = sparse.csr_matrix((np.ones(len(words), np.float32), words, offsets))
        counts.sum_duplicates()
        held = np.bincount(counts.indices)
        idf = np.where(held >= 5, 1 + np.log((1 + len(lengths)) / (1 + held)), 0).astype(np.float32)
        counts.data *= idf[counts.indices]
        counts.eliminate_zeros()
        normalize(counts, copy=False)
    return {"words": int((held >= 5).sum()), "cells": counts.nnz}


def polars_cooccurrences(clock: Clock, file: str) -> Report:
    """How often one word stands up to three before another, which gives the contexts of both sides."""
    import polars as pl

    document, word = pl.col("document"), pl.col("word")
    with clock.running():
        tokens = _tokens(file).lazy()
        pairs = [
            tokens.select(
                pair=(word.cast(pl.UInt64) * 2**32 + word.shift(-gap)).filter(document == document.shift(-gap))
            )
            for gap in (1, 2, 3)
        ]
        counts = pl.concat(pairs).group_by("pair").len().collect(engine="streaming")
    return {"pairs": len(counts)}
