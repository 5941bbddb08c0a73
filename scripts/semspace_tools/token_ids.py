"""Reads a corpus's token ids from a build's cache, so that a peer can start from what semspace starts from."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .container import Container

# Set on the word id of a sentence's first token.
FIRST_TOKEN = 1 << 31
PRUNED = 2**32 - 1
# As in src/train/corpus/numbered.rs.
PART_START = np.dtype([("tokens", "<u8"), ("documents", "<u8"), ("starts_sentence", "<u8")])
RANGES = [("stored", "<u8", 2), ("kept", "<u4", 2), ("table", "<u4", 2), ("path", "<u4", 2)]
BLOCK = np.dtype([*RANGES, ("is_narrow", "<u4"), ("starts_sentence", "<u4")])


def index_in(cache: Path) -> Path:
    return next(cache.glob("corpus-*.ssc"))


def read(index: Path) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The tokens, and where each document starts and the last one ends."""
    starts = Container(index).section("part_starts", PART_START)
    tokens, offsets = [], []
    for number, start in enumerate(starts[:-1]):
        part = Container(index.with_suffix(".parts") / str(number))
        blocks = part.section("blocks", BLOCK)
        own = np.concatenate([np.empty(0, np.uint32), *_blocks(index, part, blocks)])
        own[:1] |= np.uint32(FIRST_TOKEN * start["starts_sentence"])
        tokens.append(own)
        offsets.append(part["starts"].astype(np.int64) + int(start["tokens"]))
    return np.concatenate(tokens), np.append(np.concatenate(offsets), int(starts[-1]["tokens"]))


def _blocks(index: Path, part: Container, blocks: NDArray[np.void]) -> list[NDArray[np.uint32]]:
    files: dict[str, Container] = {}
    decoded = []
    for block in blocks:
        table = part["tables"][slice(*block["table"])]
        if not (name := part["paths"][slice(*block["path"])].tobytes().decode()):
            decoded.append(table)
            continue
        if name not in files:
            files = {name: Container((index.with_suffix(".parts") if name.startswith("./") else index.parent) / name)}
        stored = files[name]["tokens"][slice(*block["stored"])]
        local, flag = (stored, 1 << 15) if block["is_narrow"] else (stored.view("<u4"), FIRST_TOKEN)
        words = table[local % flag]
        is_kept = words != PRUNED
        sentences = (np.cumsum(local >= flag) + block["starts_sentence"])[is_kept]
        decoded.append(words[is_kept] | (np.diff(sentences, prepend=0) > 0) * np.uint32(FIRST_TOKEN))
    return decoded
