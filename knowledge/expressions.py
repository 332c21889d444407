"""Reads expressions, a checked subset of Python's, into one graph in which equal parts are shared."""

import ast
import functools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from icarus.knowledge.operations import Op
from icarus.runtime.errors import UsageError, did_you_mean

MAX_LENGTH = 2_000
MAX_DEPTH = 100
MAX_NODES = 50_000

_CONSTANTS = {"pi": math.pi, "inf": math.inf, "true": 1.0, "false": 0.0}
_ARITHMETIC: dict[type, Op] = {
    ast.Add: Op.ADD,
    ast.Sub: Op.SUBTRACT,
    ast.Mult: Op.MULTIPLY,
    ast.Div: Op.DIVIDE,
    ast.FloorDiv: Op.FLOOR_DIVIDE,
    ast.Mod: Op.MODULO,
    ast.Pow: Op.POWER,
}
_COMPARISONS: dict[type, Op] = {ast.Lt: Op.LESS, ast.LtE: Op.LESS_EQUAL, ast.Eq: Op.EQUAL, ast.NotEq: Op.NOT_EQUAL}
_MIRRORED: dict[type, Op] = {ast.Gt: Op.LESS, ast.GtE: Op.LESS_EQUAL}
_ARITIES: dict[str, int | None] = {
    **dict.fromkeys(["abs", "sign", "sqrt", "exp", "log", "floor", "ceil", "round"], 1),
    **dict.fromkeys(["sin", "cos", "tan", "asin", "acos", "atan", "tanh"], 1),
    **{"atan2": 2, "hypot": 2, "clip": 3, "min": None, "max": None},
}
_OPERATOR_HINTS: dict[type, str] = {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "**", ast.Is: "==", ast.IsNot: "!="}


Variable = Callable[[str | None, str | None], int]
"""It stands for an object, and gives the expression for its number, for an attribute, or for that having a value."""


class Node(NamedTuple):
    op: Op
    arguments: tuple[int, ...] = ()
    value: Any = None
    """A constant's number, a sensor's column or a user function's name."""


class Expressions:
    """An expression is known by the index of its node, which is greater than those of its arguments."""

    def __init__(
        self,
        sensors: Sequence[str],
        functions: Mapping[str, Callable[..., Any]],
        beliefs: Sequence[str] = (),
        names_are: str = "a sensor or an earlier definition",
    ) -> None:
        """Beliefs follow the sensors among the columns of the readings. They are always fresh, and cost no read."""
        self.nodes: list[Node] = []
        self.functions = dict(functions)
        self.column_count = len(sensors) + len(beliefs)
        self._sensor_bits, self._names_are = (1 << len(sensors)) - 1, names_are
        self._indices: dict[tuple[object, ...], int] = {}
        self._columns: list[int] = []
        self._variables: Mapping[str, Variable] = {}
        self._names = {name: self._add(Op.SENSOR, value=column) for column, name in enumerate([*sensors, *beliefs])}

    def new_column(self) -> int:
        """An expression for one more column of the readings."""
        self.column_count += 1
        return self._add(Op.SENSOR, value=self.column_count - 1)

    @contextmanager
    def with_variables(self, variables: Mapping[str, Variable]) -> Iterator[None]:
        for name in variables:
            if name in self._names or name in _CONSTANTS:
                raise UsageError(f"{name!r} is already the name of a sensor, a belief or a definition")
        self._variables = variables
        yield
        self._variables = {}

    def parse(self, source: str | float) -> int:
        if not isinstance(source, str):
            return self._constant(source)
        if len(source) > MAX_LENGTH:
            raise UsageError(f"an expression may have at most {MAX_LENGTH:,} characters")
        # A long expression may be spread over lines, with comments, as it could be inside brackets in Python.
        text = " ".join(line.partition("#")[0].strip() for line in source.splitlines()).strip()
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text, mode="eval")
        except SyntaxError as error:
            column = f" at column {error.offset}" if error.offset else ""
            cause = "a variable is written without its '?' here" if "?" in text and self._variables else error.msg
            raise UsageError(f"cannot read {text!r}{column}: {cause}") from None
        except ValueError, RecursionError, MemoryError:
            raise UsageError(f"cannot read {text!r}") from None
        try:
            return self._read(_as_spelled(tree.body, text), 0)
        except UsageError as error:
            raise UsageError(f"in {text[:200]!r}{'...' * (len(text) > 200)}: {error}") from None

    def define(self, name: str, source: str | float) -> None:
        """Names an expression, for those that are parsed later."""
        if name in self._names:
            raise UsageError(f"{name!r} is already the name of a sensor or a belief")
        self._names[name] = self.parse(source)

    def knows(self, name: str) -> bool:
        return name in self._names

    def all_of(self, tests: Sequence[int]) -> int:
        return functools.reduce(self._and, tests) if tests else self._constant(1)

    def sensors_of(self, *nodes: int) -> int:
        """The sensors that the expressions depend on, a bit for each."""
        return self.columns_of(*nodes) & self._sensor_bits

    def columns_of(self, *nodes: int) -> int:
        """The same with beliefs. It is 0 for constants."""
        return functools.reduce(int.__or__, (self._columns[node] for node in nodes), 0)

    def _add(self, op: Op, *arguments: int, value: Any = None) -> int:
        key = (op, arguments, repr(value))  # repr keeps 0.0 apart from -0.0
        if key not in self._indices:
            if len(self.nodes) == MAX_NODES:
                raise UsageError(f"an agent's expressions may have at most {MAX_NODES:,} different parts in all")
            self._indices[key] = len(self.nodes)
            self.nodes.append(Node(op, arguments, value))
            self._columns.append(1 << value if op is Op.SENSOR else self.columns_of(*arguments))
        return self._indices[key]

    def _constant(self, number: float) -> int:
        try:
            return self._add(Op.CONSTANT, value=float(number))
        except OverflowError:
            raise UsageError("a number is too large") from None

    def _and(self, first: int, second: int) -> int:
        return self._add(Op.SELECT, first, second, first)

    def _or(self, first: int, second: int) -> int:
        return self._add(Op.SELECT, first, first, second)

    def _not(self, test: int) -> int:
        return self._add(Op.EQUAL, test, self._constant(0))

    def _min(self, first: int, second: int) -> int:
        return self._add(Op.SELECT, self._add(Op.LESS, second, first), second, first)

    def _max(self, first: int, second: int) -> int:
        return self._add(Op.SELECT, self._add(Op.LESS, first, second), second, first)

    def _read(self, tree: ast.expr, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise UsageError(f"an expression may be nested at most {MAX_DEPTH} deep")
        read = functools.partial(self._read, depth=depth + 1)
        match tree:
            case ast.Constant(value=int() | float() as number):
                return self._constant(number)
            case ast.Name(id=name):
                return self._variables[name](None, None) if name in self._variables else self._name(name)
            case ast.Attribute(value=ast.Name(id=name), attr=attribute) if self._variables:
                return self._variable(name)(attribute, None)
            case ast.Compare(
                left=ast.Attribute(value=ast.Name(id=name), attr=attribute),
                ops=[ast.Eq() | ast.NotEq() as operator],
                comparators=[ast.Constant(value=str() as text)],
            ) if self._variables:
                test = self._variable(name)(attribute, text)
                return test if isinstance(operator, ast.Eq) else self._not(test)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return read(operand)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return self._constant(-number)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._add(Op.MULTIPLY, self._constant(-1), read(operand))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self._not(read(operand))
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _ARITHMETIC:
                return self._add(_ARITHMETIC[type(operator)], read(left), read(right))
            case ast.BoolOp(op=operator, values=values):
                return functools.reduce(self._and if isinstance(operator, ast.And) else self._or, map(read, values))
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._add(Op.SELECT, read(test), read(body), read(otherwise))
            case ast.Compare(left=left, ops=operators, comparators=others):
                return self._chain(read(left), list(zip(operators, others, strict=True)), read)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self._call(name, [read(argument) for argument in arguments])
            case ast.BinOp(op=operator):
                raise _refusal(tree, operator)
            case ast.Constant(value=str()) if self._variables:
                raise UsageError("text can only follow an attribute and == or !=, as in x.name == 'some text'")
        raise _refusal(tree)

    def _variable(self, name: str) -> Variable:
        if name not in self._variables:
            raise UsageError(f"{name!r} is not one of the variables{did_you_mean(name, self._variables)}")
        return self._variables[name]

    def _name(self, name: str) -> int:
        if name in self._names:
            return self._names[name]
        if name in _CONSTANTS:
            return self._constant(_CONSTANTS[name])
        raise UsageError(f"{name!r} is not {self._names_are}{did_you_mean(name, self._names)}")

    def _chain(self, left: int, links: list[tuple[ast.cmpop, ast.expr]], read: Callable[[ast.expr], int]) -> int:
        tests = []
        for order, (operator, operand) in enumerate(links, 1):
            if type(operator) in _COMPARISONS:
                left, previous = read(operand), left
                tests.append(self._add(_COMPARISONS[type(operator)], previous, left))
            elif type(operator) in _MIRRORED:
                left, previous = read(operand), left
                tests.append(self._add(_MIRRORED[type(operator)], left, previous))
            elif not isinstance(operator, ast.In | ast.NotIn):
                raise _refusal(operand, operator)
            elif isinstance(operand, ast.Tuple | ast.List | ast.Set) and order == len(links):
                equalities = (self._add(Op.EQUAL, left, read(element)) for element in operand.elts)
                member = functools.reduce(self._or, equalities, self._constant(0))
                tests.append(member if isinstance(operator, ast.In) else self._not(member))
            else:
                raise UsageError("'in' must end the comparison with a list, as in 'x in [1, 2]'")
        return self.all_of(tests)

    def _call(self, name: str, arguments: list[int]) -> int:
        if name in self.functions:
            if not self.columns_of(*arguments):
                raise UsageError(f"{name}() needs an argument that depends on a sensor")
            return self._add(Op.CALL, *arguments, value=name)
        if name not in _ARITIES:
            raise UsageError(f"there is no function {name!r}{did_you_mean(name, [*self.functions, *_ARITIES])}")
        arity = _ARITIES[name]
        if len(arguments) < 2 if arity is None else len(arguments) != arity:
            raise UsageError(
                f"{name}() takes {arity or '2 or more'} argument{'s' * (arity != 1)}, not {len(arguments)}"
            )
        match name, arguments:
            case "min" | "max", _:
                return functools.reduce(self._min if name == "min" else self._max, arguments)
            case "clip", [value, low, high]:
                return self._min(self._max(value, low), high)
            case "sign", [value]:
                zero = self._constant(0)
                return self._add(Op.SUBTRACT, self._add(Op.LESS, zero, value), self._add(Op.LESS, value, zero))
        return self._add(Op[name.upper()], *arguments)


def _refusal(tree: ast.expr, operator: ast.AST | None = None) -> UsageError:
    hint = _OPERATOR_HINTS.get(type(operator))
    if hint:
        return UsageError(f"this operator is not allowed; did you mean {hint!r}?")
    return UsageError(f"column {tree.col_offset + 1}: only numbers, names, operators and function calls are allowed")


def _as_spelled(tree: ast.expr, line: str) -> ast.expr:
    """Python's parser normalises names, and so takes the keyboard's µ for a Greek letter."""
    encoded = line.encode()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = encoded[node.col_offset : node.end_col_offset].decode()
        elif isinstance(node, ast.Attribute):
            node.attr = encoded[node.value.end_col_offset : node.end_col_offset].decode().rpartition(".")[2].strip()
    return tree
