"""The measured limits of this machine, and the least time that they allow each kernel on two cores."""

import functools
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .harness import run

# The columns of the SVD's basis, and the floats of a row that the limits are measured on.
WIDTH = 288
ROW = 32


@dataclass(frozen=True)
class Limits:
    """In nanoseconds on one core. Those of the caches are for a random row of 128 bytes."""

    multiply_add: float
    first_cache: float
    second_cache: float
    third_cache: float
    byte: float

    def counting(self, bytes_moved: int, look_ups: int) -> float:
        return _on_two_cores(bytes_moved * self.byte + look_ups * self.second_cache)

    def svd(self, cells: int, columns: int, products: float, steps: int) -> float:
        """A pass is two products. A step after it has a Gram matrix, half of it in f64, and a rotation."""
        sparse = cells * products * WIDTH / ROW * self.second_cache
        return _on_two_cores(sparse + steps * 2 * columns * WIDTH**2 * self.multiply_add)

    def lda(self, draws: float, topics_of_word: float) -> float:
        """A draw fetches its word's row, and makes two loads for each topic in it. A row of 128 bytes is four loads."""
        return _on_two_cores(draws * (self.third_cache + topics_of_word * self.first_cache / 2))

    def word2vec(self, pairs: int, outputs: int, dim: int) -> float:
        return _on_two_cores(pairs * outputs * 3 * dim * self.multiply_add)


def _on_two_cores(nanoseconds: float) -> float:
    return nanoseconds / 2e9


@functools.cache
def measured() -> Limits:
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(__file__).with_suffix(".c"), Path(folder, "limits")
        subprocess.run(["cc", "-O3", "-march=native", "-pthread", "-o", program, source], check=True)
        return Limits(**run(program).report)


def show_share(floor: float, seconds: float) -> None:
    print(f"      its floor is {floor:.2f} s, so it runs at {floor / seconds:.0%} of the limit", flush=True)
