"""LSA spaces, PMI word spaces, LDA topic models, word2vec vectors and sentence scorers from raw corpora.

`build` runs a pipeline file, and `open` opens a model or scorer that it made.
`semspace.dask` builds on a cluster, and `semspace.sklearn` has a transformer.
"""

from ._artifact import Artifact, DescribedTopic, Document, Hit, Neighbor, Topic, open
from ._building import Release, build, sweep
from ._errors import DamagedError, DataError, Error, GateError, SystemFailure, TryAgainError, UsageError
from ._native import VERSION as __version__

__all__ = [
    "Artifact",
    "DamagedError",
    "DataError",
    "DescribedTopic",
    "Document",
    "Error",
    "GateError",
    "Hit",
    "Neighbor",
    "Release",
    "SystemFailure",
    "Topic",
    "TryAgainError",
    "UsageError",
    "__version__",
    "build",
    "open",
    "sweep",
]
