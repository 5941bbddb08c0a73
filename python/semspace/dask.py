"""Builds and sweeps on a Dask cluster. Needs `pip install 'semspace[dask]'`, here and on the workers.

The inputs and `out` must be on a file system that all workers see by the same paths.
"""

from collections.abc import Iterable
from typing import Any, Unpack

from distributed import Client

from ._building import Options, Release, StrPath, build_on, run_on
from ._cluster import Cluster

__all__ = ["build", "sweep"]


def build(client: Client, pipeline: StrPath, *, only: str | Iterable[str] = (), **options: Unpack[Options]) -> Release:
    """`semspace.build` on the client's workers, with the same bytes. `threads` and `memory` limit each task."""
    return build_on(Cluster(client), pipeline, only, options)


def sweep(client: Client, file: StrPath, **options: Unpack[Options]) -> dict[str, Any]:
    """`semspace.sweep` with all trials at once on the client's workers."""
    return run_on(Cluster(client), file, None, options)
