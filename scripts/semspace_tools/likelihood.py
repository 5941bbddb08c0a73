"""The LDA workload's settings, and the formulas that judge every sampler."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

TOPICS = 300
ALPHA_SUM = 50
BETA = 0.01
MIN_TOKENS = 20


def _rise(prior: float, keys: NDArray[np.int64]) -> float:
    """The sum of ln Gamma(prior + n) - ln Gamma(prior), over the count n of each key."""
    return float((gammaln(prior + np.unique(keys, return_counts=True)[1]) - gammaln(prior)).sum())


def log_likelihood(
    words: Sequence[NDArray[Any]], topics: Sequence[NDArray[Any]], vocabulary: int, topic_count: int = TOPICS
) -> float:
    """The collapsed joint of words and topics, per token: the formula of docs/methods.md."""
    document = np.repeat(np.arange(len(words)), [len(tokens) for tokens in words])
    word, topic = np.concatenate(words).astype(np.int64), np.concatenate(topics).astype(np.int64)
    of_documents = _rise(ALPHA_SUM / topic_count, document * topic_count + topic) - _rise(ALPHA_SUM, document)
    of_topics = _rise(BETA, word * topic_count + topic) - _rise(BETA * vocabulary, topic)
    return (of_documents + of_topics) / len(word)


def perplexity(counts: NDArray[np.float64], documents: list[list[int]]) -> float:
    """By document completion, as in docs/methods.md. `counts` is words by topics."""
    phi = (counts + BETA) / (counts + BETA).sum(axis=0)
    total, predicted = 0.0, 0
    for document in documents:
        seen, theta = phi[document[::2]], np.full(TOPICS, 1 / TOPICS)
        for _ in range(100):
            theta = (ALPHA_SUM / TOPICS + theta * ((1 / (seen @ theta)) @ seen)) / (ALPHA_SUM + len(seen))
        total, predicted = total + np.log(phi[document[1::2]] @ theta).sum(), predicted + len(document) // 2
    return float(np.exp(-total / predicted))
