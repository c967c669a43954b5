"""Parquet, with a real type for each column. Only writing a file imports pyarrow."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from sitecrawler.output.exporters.kinds import (
    Decimals,
    Kind,
    ListOf,
    Simple,
    Struct,
    as_moment,
    as_text,
)
from sitecrawler.output.exporters.typed import Row, TypedExporter

# Python's objects take several times the room of Arrow's, so a row group is made in batches.
_BYTES_A_BATCH = 1024 * 1024
_BYTES_A_GROUP = 16 * 1024 * 1024


class ParquetExporter(TypedExporter):
    """An exporter of Parquet files, compressed with Zstandard."""

    def write(self, rows: Iterator[tuple[Row, int]]) -> None:
        import pyarrow
        from pyarrow.parquet import ParquetWriter

        schema = pyarrow.schema([(name, _arrow(kind)) for name, kind in self.kinds.items()])
        with ParquetWriter(self.file, schema, compression="zstd") as writer:
            group, size = [], 0
            for batch in self._batches(rows):
                group.append(pyarrow.Table.from_pylist(batch, schema))
                size += group[-1].nbytes
                if size >= _BYTES_A_GROUP:
                    writer.write_table(pyarrow.concat_tables(group))
                    group, size = [], 0
            if group:
                writer.write_table(pyarrow.concat_tables(group))
        if mixed := [name for name, kind in self.kinds.items() if _is_mixed(kind)]:
            self.warnings.append(
                f"No one Parquet type fits the values of {', '.join(mixed)}, so they are written "
                "as text, with lists and dicts as JSON."
            )

    def _batches(self, rows: Iterator[tuple[Row, int]]) -> Iterator[list[Row]]:
        batch, held = [], 0
        for row, size in rows:
            batch.append({name: _fitted(self.kinds[name], value) for name, value in row.items()})
            held += size + 8 * len(self.kinds)  # a null takes room too
            if held >= _BYTES_A_BATCH:
                yield batch
                batch, held = [], 0
        if batch:
            yield batch


def _arrow(kind: Kind) -> Any:
    import pyarrow

    if isinstance(kind, ListOf):
        return pyarrow.list_(_arrow(kind.each))
    if isinstance(kind, Struct) and kind.fields:  # Parquet has no empty struct
        return pyarrow.struct([(name, _arrow(each)) for name, each in kind.fields.items()])
    if isinstance(kind, Decimals):
        return pyarrow.decimal128(38, kind.scale)
    types = {
        Simple.BOOL: pyarrow.bool_(),
        Simple.INT: pyarrow.int64(),
        Simple.LONG: pyarrow.int64(),
        Simple.FLOAT: pyarrow.float64(),
        Simple.BYTES: pyarrow.binary(),
        Simple.MOMENT: pyarrow.timestamp("us", "UTC"),
        Simple.CLOCK: pyarrow.timestamp("us"),
        Simple.DATE: pyarrow.date32(),
        Simple.TIME: pyarrow.time64("us"),
        Simple.MAP: pyarrow.map_(pyarrow.string(), pyarrow.string()),
    }
    return types.get(kind, pyarrow.string()) if isinstance(kind, Simple) else pyarrow.string()


def _fitted(kind: Kind, value: Any) -> Any:
    if value is None or kind is Simple.TEXT:
        return value
    if isinstance(kind, ListOf):
        return [_fitted(kind.each, each) for each in value]
    if isinstance(kind, Struct):
        fields = {name: _fitted(kind.fields[name], each) for name, each in value.items()}
        return fields if kind.fields else "{}"
    if isinstance(kind, Decimals):
        return Decimal(value)
    if kind is Simple.MOMENT:
        return as_moment(value)
    if kind is Simple.MAP:
        return list(value.items())
    return as_text(value) if kind in (Simple.JSON, Simple.MIXED) else value


def _is_mixed(kind: Kind) -> bool:
    if isinstance(kind, Struct):
        return any(map(_is_mixed, kind.fields.values()))
    return _is_mixed(kind.each) if isinstance(kind, ListOf) else kind is Simple.MIXED
