"""An opened model or scorer. NumPy is imported on first use, so that the command starts without it."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from . import _native
from ._errors import UsageError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from scipy.sparse import csr_matrix

T = TypeVar("T")
# Python's signal handlers run between two batches.
BATCH = 4096


class Neighbor(NamedTuple):
    """A word near another."""

    word: str
    cosine: float


class Topic(NamedTuple):
    """A topic's place in an embedding, its share of the tokens, its mean NPMI, and its likeliest words."""

    topic: int
    weight: float
    coherence: float
    words: list[str]
    probabilities: list[float]


class DescribedTopic(Topic):
    """A `Topic` with all that helps to read it. It unpacks into the same five values."""

    label: str | None = None
    exclusivity: float = 0.0
    """How far its ten likeliest words belong to it alone, from 0 to 1."""
    stability: float | None = None
    """How well it comes again under other seeds, if the model has several `chains`."""
    phrases: Sequence[str] = ()


class Document(NamedTuple):
    """A document that was found, with its kept fields and the start of its text."""

    id: str
    score: float
    fields: dict[str, Any]
    text: str


class Hit(Document):
    """A `Document` with the reasons why it was found. It unpacks into the same four values."""

    part: int | None = None
    """Where the corpus has `passages`, the number from 1 of the one that was found."""
    passage: str | None = None
    """The part of its text that answers the query best. Only a model of kind `search` has one."""
    matches: list[tuple[str, float]] | None = None
    """With `explain`, the words that it shares with the query, and what each adds to the score."""


def open(path: str | os.PathLike[str]) -> Artifact:
    """Maps the model or scorer in an .ssm file, without reading its bulk."""
    return Artifact(path)


class Artifact:
    """A model or a scorer. Many threads can query it at once.

    It pickles as its resolved `path`, so a copy has the same release even if `current` has moved on.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.realpath(path))
        self._native = _native.Artifact(self.path)

    def __reduce__(self) -> tuple[Callable[[str], Artifact], tuple[str]]:
        return type(self), (str(self.path),)

    def __repr__(self) -> str:
        return f"<semspace.Artifact {self.kind} {str(self.path)!r}>"

    @property
    def kind(self) -> str:
        """Such as `lsa`, `lda` or `scorer`."""
        return self._native.kind()

    @property
    def dimensions(self) -> int:
        """The length of an embedding."""
        return self._native.dimensions()

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The vocabulary, in the order of `vectors`."""
        return tuple(self._native.words())

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """A read-only row for each word. At precision f32 it is the mapped file itself, and else a copy."""
        return self._native.vectors().reshape(-1, self.dimensions)

    def vector(self, word: str) -> NDArray[np.float32] | None:
        """A word's own vector, or else one from its character n-grams, or else None."""
        return self._native.vector(word)

    def score(self, pairs: Iterable[Sequence[str]], *, domain: str | None = None) -> NDArray[np.float32]:
        """A number for each pair of texts: a model's own similarity, or a scorer's value from 0 to 5."""
        import numpy as np

        return np.concatenate([self._native.score(batch, domain) for batch in _batches(pairs, _pair)])

    def embed(self, texts: str | Iterable[str]) -> NDArray[np.float32]:
        """A text's vector or topic distribution, or a row for each of many texts."""
        import numpy as np

        values, columns, lengths = self._embed([texts] if isinstance(texts, str) else texts)
        if self._native.is_sparse():
            rows = np.zeros((len(lengths), self.dimensions), np.float32)
            rows[np.repeat(np.arange(len(lengths)), lengths), columns] = values
            values = rows
        return values.reshape(-1 if isinstance(texts, str) else (len(lengths), self.dimensions))

    def embed_sparse(self, texts: Iterable[str]) -> csr_matrix:
        """The same as a SciPy matrix, for `tfidf`, `pmi` and `search`, whose vectors are long."""
        from scipy.sparse import csr_matrix

        if not self._native.is_sparse():
            return csr_matrix(self.embed(texts))
        values, columns, lengths = self._embed([texts] if isinstance(texts, str) else texts)
        return csr_matrix((values, columns, [0, *lengths.cumsum().tolist()]), (len(lengths), self.dimensions))

    def _embed(self, texts: Iterable[str]) -> tuple[NDArray[np.float32], NDArray[np.uint32], NDArray[np.uint32]]:
        import numpy as np

        values, columns, lengths = zip(*(self._native.embed(batch) for _, batch in _batches(texts, _text)), strict=True)
        return np.concatenate(values), np.concatenate(columns), np.concatenate(lengths)

    def neighbors(self, word: str, top: int = 10) -> list[Neighbor]:
        """The nearest words, nearest first. A word without a vector raises `DataError`."""
        return [Neighbor(*near) for near in self._native.neighbors(word, _count("top", top))]

    def topics(self, top: int = 10, *, order: str = "probability", relevance: float = 0.6) -> list[DescribedTopic]:
        """Each topic of an LDA model, with its first `top` words by `probability`, `relevance` or `frex`.

        For the order `relevance`, the argument of that name is λ: the weight of probability, from 0 to 1.
        """
        weights = {"probability": 1.0, "relevance": relevance, "frex": None}
        if order not in weights:
            raise UsageError(f"`order` cannot be {order!r}; choose from {', '.join(weights)}")
        return [_topic(record) for record in json.loads(self._native.topics(_count("top", top), weights[order]))]

    def prevalence(
        self,
        by: str | Iterable[str],
        *,
        weight: str = "rows",
        date_format: str | None = None,
        decimal_mark: str | None = None,
    ) -> list[dict[str, Any]]:
        """Each topic's share in each group, with its 95% interval: the rows of `semspace topics --by`.

        `by` has one or several kept fields, such as "party", "date:month" or "year:10".
        `pandas.DataFrame` takes the result as it is.
        """
        fields = [by] if isinstance(by, str) else list(by)
        rows: list[dict[str, Any]] = json.loads(self._native.prevalence(fields, weight, (date_format, decimal_mark)))
        return rows

    def similar(
        self,
        text: str | None = None,
        *,
        id: str | int | None = None,
        top: int = 10,
        min_score: float = -math.inf,
        rerank: Artifact | str | os.PathLike[str] | None = None,
        candidates: int = 50,
        where: str | Iterable[str] = (),
        explain: bool = False,
    ) -> list[Hit]:
        """The documents nearest to a text, or to the one with this id. The model has to hold its documents.

        `where` has conditions on the kept fields, such as "status = open", which every answer meets.
        With `rerank`, that scorer ranks the model's best `candidates` again. A text with no known word finds none.
        """
        if (text is None) == (id is None):
            raise UsageError("give either a text or an id")
        scorer = rerank if rerank is None or isinstance(rerank, Artifact) else Artifact(rerank)
        found = self._native.similar(
            (str(id), True) if text is None else (text, False),
            (_count("top", top), min_score),
            None if scorer is None else (scorer._native, _count("candidates", candidates)),
            (_conditions(where), explain),
        )
        return [_hit(record) for record in json.loads(found)]


def _conditions(where: str | Iterable[str]) -> list[str]:
    if isinstance(where, Mapping):
        raise TypeError('write each condition as a text, such as "status = open"')
    return [where] if isinstance(where, str) else list(where)


def _topic(record: dict[str, Any]) -> DescribedTopic:
    topic = DescribedTopic(*(record.pop(name) for name in Topic._fields))
    vars(topic).update(record)
    return topic


def _hit(record: dict[str, Any]) -> Hit:
    hit = Hit(record["id"], record["score"], record.get("fields", {}), record.get("text", ""))
    hit.part = record.get("part")
    hit.passage = record.get("passage")
    if "matches" in record:
        hit.matches = [(match["word"], match["score"]) for match in record["matches"]]
    return hit


def _count(name: str, number: int) -> int:
    if number < 0:
        raise UsageError(f"`{name}` cannot be negative")
    return number


def _batches(items: Iterable[Any], check: Callable[[int, Any], T]) -> Iterator[tuple[int, list[T]]]:
    """Each with its place. There is at least one."""
    if hasattr(items, "columns"):
        raise TypeError("a table gives its columns' names, not its rows; pass one column, or zip two for pairs")
    checked = map(check, count(), items)
    for first in count(step=BATCH):
        batch = list(islice(checked, BATCH))
        yield first, batch
        if len(batch) < BATCH:
            return


def _text(at: int, text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"item {at}: expected a str, not {text!r:.40}")
    return text


def _pair(at: int, pair: Any) -> tuple[str, str]:
    if type(pair) is not tuple and (isinstance(pair, str | Mapping | Set) or not hasattr(pair, "__len__")):
        raise TypeError(f"item {at}: expected a pair, not {pair!r:.40}; pass a list such as [(first, second)]")
    if len(pair) != 2:
        raise TypeError(f"item {at}: expected two texts, not {len(pair)}")
    first, second = pair
    return _text(at, first), _text(at, second)
