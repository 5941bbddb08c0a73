"""The peer for the SVD: shifted power iteration as in docs/methods.md, on MKL's sparse and dense products."""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from .clock import Clock, Report
from .container import Container

Dense = NDArray[np.float32]

RANK = 250
WIDTH = 288
TOLERANCE = 0.07
SHIFTS = [0.95, 0.7, 0.5]
# MKL is quickest on so many rows and columns at a time, and with each transpose stored.
BLOCK = 1 << 17
PANEL = 32
# MKL asks these for the processor's maker, and takes slower sparse kernels on AMD's.
MAKER = """
static int is_intel(void) { return 1; }
void *mkl_serv_get_cpu_true(void) { return is_intel; }
void *mkl_serv_get_cpu(void) { return is_intel; }
int mkl_serv_cpuiszen(void) { return 0; }
"""


def _load() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/maker.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"], input=MAKER.encode(), check=True)
        ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    os.environ["MKL_RT"] = str(next(Path(sys.prefix, "lib").glob("libmkl_rt.so*")))
    import sparse_dot_mkl

    return sparse_dot_mkl


def _panels(width: int) -> list[slice]:
    return [slice(start, start + PANEL) for start in range(0, width, PANEL)]


def _start(matrix: sparse.csr_matrix) -> Dense:
    weights = np.bincount(matrix.indices, np.square(matrix.data), matrix.shape[1])
    scales = np.square(weights / np.sort(weights)[-WIDTH - 1]).clip(0.01, 1).astype(np.float32)
    random = np.random.default_rng(1).random((matrix.shape[1], WIDTH), np.float32)
    return np.asarray((random - 0.5) * scales[:, None], np.float32)


def _whitening(squares: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The roots of the eigenvalues, largest first, and what makes a matrix with these squares orthonormal."""
    values, vectors = np.linalg.eigh(squares, "U")
    roots = np.sqrt(values[::-1])
    return roots, vectors[:, ::-1] / roots


def mkl_svd(clock: Clock, artifact: str, side: str) -> Report:
    """Of the matrix in a `tfidf` or `pmi` artifact, to the vectors of its `rows` or its `columns`."""
    mkl, matrix = _load(), Container(Path(artifact)).matrix()
    times = mkl.dot_product_mkl
    # NumPy's own threads would spin on MKL's cores.
    threadpool_limits({"libscipy_openblas": 1})
    with clock.running():
        blocks = [matrix[start : start + BLOCK] for start in range(0, matrix.shape[0], BLOCK)]
        with_transposes = [(block, block.T.tocsr()) for block in blocks]
        space = np.zeros((BLOCK, PANEL), np.float32)
        q, shift, before, passes = _start(matrix), 0.0, None, 0
        while True:
            y = q * np.float32(-shift)
            for columns in _panels(WIDTH):
                panel, sums = np.ascontiguousarray(q[:, columns]), np.ascontiguousarray(y[:, columns])
                for block, transposed in with_transposes:
                    product = times(block, panel, out=space[: block.shape[0]], out_scalar=0)
                    times(transposed, product, out=sums, out_scalar=1)
                y[:, columns] = sums
            wide = y.astype(np.float64)
            roots, whitening = _whitening(mkl.gram_matrix_mkl(wide, dense=True))
            values, passes = roots + shift, passes + 1
            if before is not None and np.abs(values - before)[:RANK].max() <= TOLERANCE * values[RANK]:
                break
            q, before = times(y, np.ascontiguousarray(whitening, np.float32)), values
            shift = SHIFTS[min(passes, 4) - 2] * values[-1] if passes > 1 else 0.0
        wide += shift * q
        basis = _whitening(times(q.astype(np.float64).T, wide))[1]
        sigmas, rotation = _whitening(mkl.gram_matrix_mkl(times(wide, np.ascontiguousarray(basis)), dense=True))
        vectors = times(wide.astype(np.float32), np.ascontiguousarray(basis @ rotation[:, :RANK], np.float32))
        if side == "rows":
            vectors /= sigmas[:RANK].astype(np.float32)
            vectors = np.hstack([times(matrix, np.ascontiguousarray(vectors[:, own])) for own in _panels(RANK)])
    return {"passes": passes, "vectors": len(vectors), "squares": float(np.square(sigmas[:RANK]).sum())}
