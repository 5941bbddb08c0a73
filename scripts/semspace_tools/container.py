"""A reader of semspace's files, written from docs/artifact-format.md alone."""

import json
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

BLOCK = 65536
FOOTER = struct.Struct("<QQII8s")
TYPES: dict[str, np.dtype[Any]] = {
    "u8": np.dtype("u1"),
    "i8": np.dtype("i1"),
    "u16": np.dtype("<u2"),
    "u32": np.dtype("<u4"),
    "u64": np.dtype("<u8"),
    "f16": np.dtype("<f2"),
    "f32": np.dtype("<f4"),
    "f64": np.dtype("<f8"),
    "u32,f32": np.dtype([("index", "<u4"), ("value", "<f4")]),
    "u32,u32": np.dtype([("index", "<u4"), ("value", "<u4")]),
}


class Container:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.bytes = np.memmap(path, mode="r")
        self.body, directory, checksum, version, magic = FOOTER.unpack(self.bytes[-FOOTER.size :].tobytes())
        tail = self.bytes[self.body : -FOOTER.size].tobytes()
        if (magic, checksum) != (b"SEMSPACE", zlib.crc32(tail)) or version not in (1, 2):
            raise ValueError(f"{path} is not a whole container of version 1 or 2")
        self.checksums = np.frombuffer(tail[:-directory], "<u4")
        contents = json.loads(tail[-directory:])
        self.kind: str = contents["kind"]
        self.meta: dict[str, Any] = contents["meta"]
        self.sections = {section["name"]: section for section in contents["sections"]}

    def is_intact(self) -> bool:
        body = self.bytes[: self.body]
        return all(zlib.crc32(body[n * BLOCK : (n + 1) * BLOCK].data) == crc for n, crc in enumerate(self.checksums))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.section(name, TYPES[self.sections[name]["type"]])

    def section(self, name: str, element: np.dtype[Any]) -> NDArray[Any]:
        return np.frombuffer(self.bytes.data, element, self.sections[name]["count"], self.sections[name]["offset"])

    def words(self) -> list[str]:
        text, ends = self["words"].tobytes(), self["word_offsets"].tolist()
        return [text[start:end].decode() for start, end in zip(ends, ends[1:], strict=False)]

    def find(self, word: str) -> int | None:
        """Looks a word up through the stored table."""
        key, table, ends = word.encode(), self["word_table"], self["word_offsets"]
        digest = 0xCBF29CE484222325
        for byte in key:
            digest = (digest ^ byte) * 0x100000001B3 % 2**64
        slot = (digest ^ digest >> 32) % len(table)
        while (found := int(table[slot])) != 0xFFFFFFFF:
            if self["words"][ends[found] : ends[found + 1]].tobytes() == key:
                return found
            slot = (slot + 1) % len(table)
        return None

    def vectors(self) -> NDArray[np.float32]:
        rows = self["vectors"].reshape(-1, self.meta["model"]["dim"]).astype(np.float32)
        return np.asarray(rows * self["scales"][:, None], np.float32)

    def matrix(self) -> sparse.csr_matrix:
        """The matrix of a `tfidf` or `pmi` artifact."""
        return _by_rows(self["cells"], self["row_offsets"], int(self["shape"][1]))

    def topic_counts(self) -> sparse.csr_matrix:
        """Words by topics."""
        return _by_rows(self["topic_counts"], self["topic_count_offsets"], len(self["alpha"]))


def _by_rows(cells: NDArray[Any], offsets: NDArray[Any], columns: int) -> sparse.csr_matrix:
    arrays = (cells["value"].copy(), cells["index"].astype(np.int32), offsets.astype(np.int64))
    return sparse.csr_matrix(arrays, shape=(len(offsets) - 1, columns))
