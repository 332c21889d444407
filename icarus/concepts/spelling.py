"""Values that differ only in letter case. They may be different values, so learning keeps them apart."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

import pyarrow as pa

from icarus.actors.memory.records import PARTS
from icarus.actors.memory.vocabulary import Vocabulary
from icarus.concepts.learner import Batch


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def lookalikes(vocabulary: Vocabulary, since: int) -> Iterator[tuple[str, str, str]]:
    """For each attribute, the first value from this feature on that is an earlier one spelled otherwise."""
    for name, features in vocabulary.features.items():
        first: dict[str, str] = {}
        for value, feature in features.items():
            if isinstance(value, str) and first.setdefault(folded(value), value) != value and feature >= since:
                yield name, first[folded(value)], value
                break


def respelled(batch: Batch, vocabulary: Vocabulary) -> Batch:
    """A value that was never learned becomes the one that was, if they differ only so."""

    @cache
    def spellings(name: str) -> dict[str, str]:
        return {folded(value): value for value in reversed(vocabulary.features[name]) if isinstance(value, str)}

    def known(name: str, value: Any) -> Any:
        if name == PARTS and isinstance(value, list):
            return [record(part) for part in value]
        if not isinstance(value, str) or value in vocabulary.features.get(name, [value]):
            return value
        return spellings(name).get(folded(value), value)

    def record(given: Any) -> Any:
        return {name: known(name, value) for name, value in given.items()} if isinstance(given, dict) else given

    def column(name: str, values: Any) -> Any:
        if not (pa.types.is_string(values.type) or pa.types.is_large_string(values.type)):
            return values
        coded = pa.chunked_array(values).combine_chunks().dictionary_encode()
        return pa.array([known(name, each) for each in coded.dictionary.to_pylist()], values.type).take(coded.indices)

    if isinstance(batch, list):
        return list(map(record, batch))
    return batch[0], {name: column(name, values) for name, values in batch[1].items()}
