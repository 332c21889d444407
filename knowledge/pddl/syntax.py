"""Nested lists of words, which can say where in their file they are."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from icarus.knowledge.planning_options import is_text
from icarus.runtime.errors import UsageError, did_you_mean, printable
from icarus.runtime.paths import user_path

MAX_BYTES = 20_000_000
MAX_DEPTH = 100
_TOKEN = re.compile(r"[()]|[^\s()][^\s()?]*")
_COMMENT = re.compile(r";.*")


class Text(NamedTuple):
    label: str
    """What errors call it."""
    content: str

    @classmethod
    def of_file(cls, path: Path) -> Text:
        try:
            # Old benchmark files have other encodings, but only in their comments.
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        if "\0" in content:
            raise UsageError(f"{path}: not UTF-8 text; save the file as UTF-8")
        return cls(str(path), content)


def text_of(source: str | PathLike[str], label: str, folder: Path = Path()) -> Text:
    if is_text(source):
        return Text(label, str(source).removeprefix("\ufeff"))
    return Text.of_file(folder / user_path(source))


class Group(list["str | Group"]):
    """What stands between two parentheses, in lower case."""

    __slots__ = ("first", "last", "text")
    text: Text
    first: int
    last: int
    """The numbers of the parentheses among the text's tokens."""

    @property
    def head(self) -> str:
        return self[0] if self and isinstance(self[0], str) else ""

    def place(self, index: int | None = None) -> str:
        """Of the group, or of one of its items. It is worked out only when needed, which keeps reading fast."""
        token = self.first
        if index is not None:
            token += 1 + sum(1 if isinstance(item, str) else item.last - item.first + 1 for item in self[:index])
        return _place(self.text, token)

    def mistake(self, cause: str, index: int | None = None) -> UsageError:
        return UsageError(f"{self.place(index)}: {printable(cause[:400])}")

    def word(self, index: int, what: str) -> str:
        if index >= len(self) or not isinstance(item := self[index], str):
            raise self.mistake(f"expected {what}", index)
        return item

    def group(self, index: int, what: str) -> Group:
        if index >= len(self) or isinstance(item := self[index], str):
            raise self.mistake(f"expected {what} in parentheses", index)
        return item

    def groups(self, what: str, start: int = 1) -> Iterator[Group]:
        return (self.group(index, what) for index in range(start, len(self)))

    def expect(self, count: int) -> None:
        if len(self) - 1 != count:
            raise self.mistake(f"{self.head!r} takes {count} argument{'s' * (count != 1)}, not {len(self) - 1}")

    def keyed(self, start: int, keys: Collection[str]) -> dict[str, Group]:
        """Of `:key (...)` pairs."""
        found: dict[str, Group] = {}
        for index in range(start, len(self), 2):
            key = self.word(index, f"one of {', '.join(keys)}; several parts need an (and ...) around them")
            if key not in keys or key in found:
                cause = f"{key} is given twice" if key in found else f"unknown key {key!r}{did_you_mean(key, keys)}"
                raise self.mistake(cause, index)
            found[key] = self.group(index + 1, f"the value of {key}")
        return found


def parse(text: Text) -> Group:
    """A group of all that is at the top level."""
    if len(text.content) > MAX_BYTES:
        raise UsageError(f"{text.label}: may have at most {MAX_BYTES:,} characters")
    top = current = Group()
    top.text, top.first, enclosing = text, -1, list[Group]()
    for number, token in enumerate(_TOKEN.findall(_bare(text))):
        if token == "(":
            if len(enclosing) == MAX_DEPTH:
                raise UsageError(f"{_place(text, number)}: parentheses may be nested at most {MAX_DEPTH} deep")
            enclosing.append(current)
            current = Group()
            current.text, current.first = text, number
            enclosing[-1].append(current)
        elif token != ")":
            current.append(token)
        elif enclosing:
            current.last, current = number, enclosing.pop()
        else:
            raise UsageError(f"{_place(text, number)}: this ')' closes nothing")
    if enclosing:
        raise _unclosed(current).mistake("this '(' is never closed")
    return top


def definition(text: Text, kind: str) -> tuple[str, Group]:
    """The name and the whole of `(define (KIND name) ...)`."""
    top = parse(text)
    start = int(bool(top) and isinstance(top[0], Group) and top[0].head == "in-package")
    whole = top.group(start, f"'define ({kind} NAME) ...'")
    if whole.head != "define":
        raise whole.mistake(f"expected '(define ({kind} NAME) ...)'")
    title = whole.group(1, f"'{kind} NAME'")
    if title.head != kind:
        raise title.mistake(f"expected a {kind}, not {title.head!r}; the domain comes first, and then the problems")
    if len(top) > start + 1:
        raise top.mistake("this comes after the end of the definition; is there a ')' too many before it?", start + 1)
    return title.word(1, f"the {kind}'s name"), whole


def _unclosed(group: Group) -> Group:
    """A section that holds another is likelier to lack the ')' than the whole definition is."""
    sections = (item for item in group if isinstance(item, Group))
    holding = (each for each in sections if _holds_a_section(each))
    return next(holding, _with_a_stray_key(group) or group) if group.head == "define" else group


def _with_a_stray_key(group: Group) -> Group | None:
    """Such as a precondition that has swallowed `:effect`."""
    for item in (item for item in group if isinstance(item, Group)):
        if item.head[:1] != ":" and any(isinstance(word, str) and word[0] == ":" for word in item):
            return item
        if found := _with_a_stray_key(item):
            return found
    return None


def _holds_a_section(group: Group) -> bool:
    return any(isinstance(item, Group) and (item.head[:1] == ":" or _holds_a_section(item)) for item in group)


def _bare(text: Text) -> str:
    return _COMMENT.sub("", text.content.lower())


def _place(text: Text, token: int) -> str:
    bare = _bare(text)
    match = next(islice(_TOKEN.finditer(bare), max(token, 0), None), None)
    offset = match.start() if match else len(bare)
    line, column = bare.count("\n", 0, offset) + 1, offset - bare.rfind("\n", 0, offset)
    return f"{text.label}: line {line}, column {column}"
