"""Reads instances from CSV, JSON Lines and Parquet."""

import csv
import functools
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from icarus.actors.memory.records import MISSING
from icarus.actors.memory.vocabulary import Vocabulary
from icarus.concepts.frames import Columns, unpack
from icarus.concepts.learner import Batch
from icarus.concepts.spelling import folded
from icarus.runtime.errors import UsageError, printable
from icarus.runtime.files import MAX_LINE, json_lines, text_lines

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_NO_NUMBER = ("na", "n/a", "#n/a", "nan", "null")
"""Missing too, among numbers."""
_HEADER_RULE = "the first row must name every attribute, with no title above it"
_FLAGS = ("false", "true")


class Source(NamedTuple):
    batch: Batch
    names: set[str]
    lines: list[int] | None = None
    """Where each instance is in the file, if it is read by lines."""

    def place(self, index: int) -> str:
        return f"line {self.lines[index]}" if self.lines else f"row {index + 1}"


def read(path: Path, vocabulary: Vocabulary, nominal: Collection[str], ignored: Collection[str]) -> Source:
    """What the memory already knows of an attribute says how its column is read."""
    readers = {".csv": _csv, ".tsv": _csv, ".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet}
    if path.suffix.lower() not in readers:
        raise UsageError(f"{path}: the name must end in one of {', '.join(readers)}")
    try:
        return readers[path.suffix.lower()](path, _Known(vocabulary, nominal, ignored))
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror or error}") from None
    except (UsageError, pa.ArrowException, csv.Error) as error:
        advice = f"; {_HEADER_RULE}" if "columns, got" in str(error) else ""
        raise UsageError(f"{path}: {printable(error)}{advice}") from None


class _Known:
    def __init__(self, vocabulary: Vocabulary, nominal: Collection[str], ignored: Collection[str]) -> None:
        self.vocabulary, self.nominal, self.ignored = vocabulary, nominal, ignored
        self._exact = {*vocabulary.names(), *nominal, *ignored}
        self._folded = {folded(name): name for name in sorted(self._exact)}

    def name(self, written: str) -> str:
        """The memory's spelling."""
        return written if written in self._exact else self._folded.get(folded(written), written.strip())

    def columns(self, table: pa.Table) -> Columns:
        _, columns = unpack(table.rename_columns(list(map(self.name, table.column_names))))
        return {name: column for name, column in columns.items() if name not in self.ignored}


def _parquet(path: Path, known: _Known) -> Source:
    table = pyarrow.parquet.read_table(path.resolve(strict=True))
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
    columns = known.columns(table)
    return Source((len(table), columns), set(map(known.name, table.column_names)))


def _json_lines(path: Path, known: _Known) -> Source:
    records, lines, names = [], [], set[str]()
    for number, record in json_lines(path):
        if isinstance(record, dict):
            record = {known.name(name): value for name, value in record.items()}
            names.update(record)
            record = {name: value for name, value in record.items() if name not in known.ignored}
        records.append(record)
        lines.append(number)
    return Source(records, names, lines)


def _csv(path: Path, known: _Known) -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    header = next((line for line in text_lines(path) if line.strip(" \r\n,;\t")), "")
    if not header:
        raise UsageError("is empty; its first row must name the attributes")
    separator = max(",;\t|", key=lambda each: len(next(csv.reader([header], delimiter=each))))
    width = len(next(csv.reader([header], delimiter=separator)))
    cells = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=MAX_LINE),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=_skip_if_blank),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(map(str, range(width)), pa.string())),
    )
    if any(pc.any(pc.match_substring_regex(column, "[\r\n]")).as_py() for column in cells.columns):
        _check_quotes(path, separator)
    cells = pa.table([pc.utf8_trim_whitespace(column) for column in cells.columns], cells.column_names)
    cells = cells.filter(functools.reduce(pc.or_, [pc.not_equal(column, "") for column in cells.columns]))
    names, columns = [column[0].as_py() for column in cells.columns], []
    for position, (name, column) in enumerate(zip(names, cells.slice(1).columns, strict=True), 1):
        is_index = position == 1 and len(names) > 1 and all(names[1:])  # as pandas and R write one
        if not name and not is_index and pc.any(pc.not_equal(column, "")).as_py():
            raise UsageError(f"column {position} has no name; {_HEADER_RULE}")
        columns += [column] * bool(name)
    table = pa.table(columns, [name for name in names if name])
    typed = {name: _typed(name, column, known, separator) for name, column in known.columns(table).items()}
    return Source((len(table), typed), set(map(known.name, table.column_names)))


def _check_quotes(path: Path, separator: str) -> None:
    """Arrow takes the rows after a stray quote for one cell."""
    rows, start = csv.reader(text_lines(path), delimiter=separator, strict=True), 1
    try:
        for _ in rows:
            start = rows.line_num + 1
    except csv.Error:
        raise UsageError(f'line {start}: a quote is not closed at the end of its cell; inside one, write ""') from None


def _skip_if_blank(row: Any) -> str:
    return "error" if row.text.strip(" ,;\t") else "skip"


def _typed(name: str, texts: Any, known: _Known, separator: str) -> Any:
    texts = pc.if_else(pc.is_in(texts, pa.array(MISSING)), None, texts)
    values = [value for value in known.vocabulary.features.get(name, ()) if value is not None]
    if any(type(value) is str for value in values) and name not in known.vocabulary.columns:
        return texts
    # Each different cell is looked at once.
    coded = texts.combine_chunks().dictionary_encode()
    cells = pc.utf8_lower(coded.dictionary)
    if len(cells) and pc.all(pc.is_in(cells, pa.array(_FLAGS))).as_py():
        return pc.equal(cells, "true").take(coded.indices)
    cells = pc.if_else(pc.is_in(cells, pa.array(_NO_NUMBER)), None, cells)
    if separator == ";":  # where that is the separator, a comma is the decimal mark
        cells = pc.replace_substring(cells, ",", ".")
    numbers = pc.match_substring_regex(cells, _NUMBER).take(coded.indices)
    count, others = pc.sum(numbers, min_count=0).as_py(), pc.sum(pc.invert(numbers), min_count=0).as_py()
    if not others and (count or name in known.vocabulary.columns):
        amounts = cells.cast(pa.float64())
        # As names, 007 and 7 differ.
        if name in known.nominal and not values and not pc.all(pc.equal(amounts.cast(pa.string()), cells)).as_py():
            return texts
        return amounts.take(coded.indices)
    if (
        others
        and name not in known.nominal
        and (name in known.vocabulary.columns or count >= (10 * others if others > 1 else 3))
    ):
        row = pc.index(numbers, False).as_py()
        advice = "" if name in known.vocabulary.columns else f"; if these are names, use --nominal {name}"
        raise UsageError(f"row {row + 1}: {name}: {texts[row].as_py()!r:.40} among numbers; write ? if missing{advice}")
    return texts
