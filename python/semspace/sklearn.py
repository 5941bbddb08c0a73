"""A scikit-learn transformer. Needs `pip install 'semspace[sklearn]'`."""

import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from ._artifact import Artifact

__all__ = ["Embedder"]


class Embedder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into a built model's vectors or topic distributions, where a `TfidfVectorizer` would stand.

    `fit` learns nothing. It opens `model`, so the fitted transformer and its pickles stay with one release.
    """

    def __init__(self, model: str | os.PathLike[str] | Artifact) -> None:
        self.model = model

    def fit(self, X: object = None, y: object = None) -> Self:
        self.artifact_ = self._open()
        return self

    def transform(self, X: Iterable[str]) -> Any:
        """A row for each text: a SciPy matrix for `tfidf` and `pmi`, and else an array."""
        if isinstance(X, str):
            raise TypeError("expected many texts, not one str; put it in a list")
        artifact = self._fitted()
        return artifact.embed_sparse(X) if artifact._native.is_sparse() else artifact.embed(X)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        artifact = self._fitted()
        numbered = (f"{artifact.path.stem}{at}" for at in range(artifact.dimensions))
        return np.array(list(artifact.words if artifact.kind == "tfidf" else numbered), dtype=object)

    def _open(self) -> Artifact:
        return self.model if isinstance(self.model, Artifact) else Artifact(self.model)

    def _fitted(self) -> Artifact:
        return self.artifact_ if hasattr(self, "artifact_") else self._open()

    def __getstate__(self) -> dict[str, Any]:
        """`Pipeline(memory=...)` knows a transformer by its pickle, so that has to change when `current` moves."""
        state = dict(super().__getstate__())
        if not isinstance(self.model, Artifact) and not hasattr(self, "artifact_") and os.path.exists(self.model):
            file = os.stat(self.model)
            state["_release"] = (os.path.realpath(self.model), file.st_size, file.st_mtime_ns)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({key: value for key, value in state.items() if key != "_release"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string, tags.input_tags.two_d_array = False, True, False
        return tags
