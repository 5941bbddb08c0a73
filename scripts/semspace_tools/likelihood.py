"""The LDA workload's settings, and the formula that judges both samplers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

TOPICS = 300
ALPHA_SUM = 50
BETA = 0.01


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
