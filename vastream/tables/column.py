"""One column of a segment, unpacked piece by piece as it is needed."""

import json
import shutil
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vastream.core import errors
from vastream.tables.encoding import NULL, PAGE, SIZES, Array
from vastream.tables.kernels import Coded, Picked, ids_of
from vastream.tables.memory import memory

# Beside a table's segments.
MANIFEST = "table.json"


class Damaged(errors.Damaged):
    def __init__(self, where: object, cause: object, cure: str = "Import the table again.") -> None:
        super().__init__(where, cause, cure)


def spoilt(file: Path, cause: object) -> Damaged:
    """For a segment's file. A computed field or a copy is forgotten, for the next reader to make again."""
    owner = file.parents[1]
    memory().compressed.forget(file.parent)
    with suppress(OSError, ValueError, KeyError):
        if owner.name == "computed":
            shutil.rmtree(file.parent)
        elif json.loads((owner / MANIFEST).read_bytes())["mark"]:
            (owner / MANIFEST).unlink()
        else:
            return Damaged(file, cause)
        return Damaged(file, cause, "It will be rebuilt: ask again.")
    return Damaged(file, cause, "For the way to mend it, run: vastream doctor")


class Packed:
    """A Parquet file of one column, whose bytes stay in the compressed layer."""

    def __init__(self, name: str, load: Callable[[], bytes]) -> None:
        self.name, self._load, self._metadata = name, load, None

    @property
    def metadata(self) -> Any:
        if self._metadata is None:
            self.read([])
        return self._metadata

    def read(self, groups: Sequence[int] | None = None) -> pa.Array:
        data = pa.BufferReader(memory().compressed.kept(self.name, self._load))
        try:
            file = pq.ParquetFile(data, metadata=self._metadata, page_checksum_verification=True)
            self._metadata = file.metadata
            groups = range(file.num_row_groups) if groups is None else groups
            return file.read_row_groups(groups, use_threads=False)[0].combine_chunks()
        except (pa.ArrowException, OSError) as error:
            raise spoilt(Path(self.name), error) from None


class Dictionary:
    """The distinct values in order, by id."""

    def __init__(self, file: Packed) -> None:
        self._file = file

    @cached_property
    def size(self) -> int:
        return int(self._file.metadata.num_rows)

    def values(self) -> pa.Array:
        """Unpacked anew, since what is made from all of them is kept instead."""
        return self._file.read()

    def numbers(self) -> Array:
        """As 64-bit numbers, with 0 for null."""
        return self._kept("numbers", lambda: physical(self._file.read()).fill_null(0).to_numpy())  # type: ignore[no-any-return]

    def take(self, ids: Array) -> pa.Array:
        if self.size <= PAGE or not len(ids):
            return self._page(0).take(ids)
        if len(ids) * PAGE > 8 * self.size:
            return self._kept("values", self.values).take(ids)
        pages, order = ids // PAGE, np.argsort(ids)
        found = [
            self._page(int(each)).take(ids[order][pages[order] == each] % PAGE) for each in np.unique(pages)
        ]
        return pa.concat_arrays(found).take(np.argsort(order))

    def before(self, value: Any) -> int:
        """The first id whose value is not less."""
        return bisect_left(range(self.size), ordered(value), NULL + 1, key=self._at)

    def after(self, value: Any) -> int:
        """The first id whose value is greater."""
        return bisect_right(range(self.size), ordered(value), NULL + 1, key=self._at)

    def _at(self, id: int) -> tuple[bool, Any]:
        return ordered(self._page(id // PAGE)[id % PAGE].as_py())

    def _page(self, page: int) -> pa.Array:
        return self._kept(page, lambda: self._file.read([page]))

    def _kept(self, part: Hashable, make: Callable[[], Any]) -> Any:
        return memory().plain.kept((self._file.name, part), make)


class Index:
    """Which ids each chunk has."""

    def __init__(self, file: Packed) -> None:
        self.ids, self.sizes = file.read().to_numpy(), np.array(json.loads(file.metadata.metadata[SIZES]))
        self.starts, self.nbytes = np.r_[0, self.sizes.cumsum()], self.ids.nbytes
        self.lowest, self.highest = self.ids[self.starts[:-1]], self.ids[self.starts[1:] - 1]

    def __getitem__(self, chunk: int) -> Array:
        return self.ids[self.starts[chunk] : self.starts[chunk + 1]]  # type: ignore[no-any-return]


class Codes:
    """Each row's code in as few bits as its chunk allows: none, 1, 8 or 16."""

    def __init__(self, file: Packed, index: Index, rows: Sequence[int]) -> None:
        self._file, self._rows, self._bits = file, rows, [_bits(each) for each in index.sizes.tolist()]
        self._offsets = np.r_[0, ((np.multiply(self._bits, rows) + 15) // 16 * 2).cumsum()]
        # The system gives it memory only as it is filled.
        self._data = np.empty(self._offsets[-1], np.uint8)
        self._packed, self.nbytes = {at for at, bits in enumerate(self._bits) if bits}, self._data.nbytes

    def __getitem__(self, chunk: int) -> Array:
        rows, bits = self._rows[chunk], self._bits[chunk]
        if not bits:
            return np.zeros(rows, np.uint8)
        data = self.unpacked([chunk])[0][self._offsets[chunk] :]
        if bits == 1:
            return np.unpackbits(data, count=rows, bitorder="little")
        return data[: 2 * rows].view(np.uint16) if bits > 8 else data[:rows]

    def unpacked(self, chunks: Sequence[int]) -> tuple[Array, Array]:
        """All the bytes, of which at least these chunks' are filled, and each chunk's offset."""
        if missing := sorted(self._packed.intersection(chunks)):
            ends = np.cumsum([self._rows[each] for each in missing])
            for chunk, codes in zip(
                missing, np.split(self._file.read(missing).to_numpy(), ends), strict=False
            ):
                bits, offset = self._bits[chunk], self._offsets[chunk]
                data = np.packbits(codes, bitorder="little") if bits == 1 else codes
                data = data.view(np.uint8) if bits > 8 else data
                self._data[offset : offset + len(data)] = data
            self._packed.difference_update(missing)
        return self._data, self._offsets


class Column:
    def __init__(self, open: Callable[[str], Packed], rows: Sequence[int]) -> None:
        self.dictionary, self._ids, self._codes = Dictionary(open("values")), open("ids"), open("codes")
        self._rows = rows

    def index(self) -> Index:
        return memory().plain.kept(self._ids.name, lambda: Index(self._ids))

    def codes(self) -> Codes:
        return memory().plain.kept(self._codes.name, lambda: Codes(self._codes, self.index(), self._rows))

    def coded(self, chunks: Array) -> Coded:
        index = self.index()
        return Coded(*self.codes().unpacked(chunks.tolist()), index.ids, index.starts)

    def ids(self, chunks: Sequence[int]) -> Array:
        """One for each row of these chunks."""
        index, codes = self.index(), self.codes()
        return np.concatenate([index[each].take(codes[each]) for each in chunks])

    def picked_ids(self, picked: Picked) -> Array:
        return ids_of(self.coded(picked.chunks), picked)


def physical(values: pa.Array) -> pa.Array:
    if pa.types.is_date32(values.type):
        values = values.cast(pa.int32())
    return values.cast(pa.float64() if pa.types.is_floating(values.type) else pa.int64())


def ordered(value: Any) -> tuple[bool, Any]:
    """A key to sort by, for any but None. NaN is the greatest, and equal to itself."""
    return (True, 0) if value != value else (False, value)


def _bits(size: int) -> int:
    return 0 if size == 1 else 1 if size == 2 else 8 if size <= 256 else 16
