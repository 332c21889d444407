"""Evaluates some of an agent's expressions for a whole cohort at once."""

from collections.abc import Mapping, Sequence
from itertools import compress, count

import numpy as np

from icarus.knowledge.columns import Column
from icarus.knowledge.expressions import Expressions
from icarus.knowledge.interpreter import interpret
from icarus.knowledge.operations import Op
from icarus.runtime import kernels
from icarus.runtime.errors import RunFailed
from icarus.runtime.module import Array

_BLOCK = 256


class Evaluator:
    """After `evaluate`, `numbers[i]` and `tests[i]` hold the i-th expression of that kind for every agent."""

    def __init__(
        self,
        expressions: Expressions,
        agents: int,
        *,
        numbers: Sequence[int] = (),
        tests: Sequence[int] = (),
        given: Sequence[int] | None = None,
    ) -> None:
        """`given` lists the columns of the readings that it will get, if not all."""
        nodes, given = expressions.nodes, range(expressions.column_count) if given is None else given
        needed, places = _reachable(expressions, [*numbers, *tests], through_calls=True), dict(zip(given, count()))
        # The result of a user's function joins the readings as one more column.
        calls = [index for index in needed if nodes[index].op is Op.CALL]
        columns = {index: places[nodes[index].value] for index in needed if nodes[index].op is Op.SENSOR}
        columns |= zip(calls, count(len(given)))
        self._calls = [
            (nodes[index].value, columns[index], _Program(expressions, columns, agents, nodes[index].arguments, ()))
            for index in calls
        ]
        self._functions, self.calls_user_code = expressions.functions, bool(calls)
        self._program = _Program(expressions, columns, agents, numbers, tests)
        self.numbers, self.tests = self._program.numbers, self._program.tests

    def evaluate(self, readings: Array) -> None:
        """`readings` has a row for each agent and a column for each sensor and then each belief.

        With another number of rows than before, the results are new arrays.
        """
        if self._calls:
            readings = np.hstack([readings, np.zeros((len(readings), len(self._calls)))])
            for name, column, arguments in self._calls if len(readings) else ():
                arguments.run(readings)
                result = np.asarray(self._functions[name](*arguments.numbers))
                if result.shape != (len(readings),) or result.dtype.kind not in "biuf":
                    raise RunFailed(
                        f"the function {name}() must return one number for each of the {len(readings)} agents, "
                        f"and returned {result.dtype} of shape {result.shape}"
                    )
                readings[:, column] = result
        self.numbers, self.tests = self._program.run(readings)


class Trial:
    """Evaluates expressions that have variables, for any number of ways to bind those."""

    def __init__(
        self,
        expressions: Expressions,
        bound: Sequence[Column],
        *,
        numbers: Sequence[int] = (),
        tests: Sequence[int] = (),
    ) -> None:
        bits = expressions.columns_of(*numbers, *tests)
        self._is_used = [bool(bits >> column.place & 1) for column in bound]
        places = [column.place for column in compress(bound, self._is_used)]
        self._free = [place for place in range(expressions.column_count) if bits >> place & 1 and place not in places]
        self._evaluator = Evaluator(expressions, _BLOCK, numbers=numbers, tests=tests, given=places + self._free)
        self._needs = [[bool(expressions.columns_of(test) >> place & 1) for place in places] for test in tests]

    def run(
        self, values: Sequence[Array], ways: int, readings: Array | None = None, owners: Array | None = None
    ) -> tuple[Array, Array]:
        """The numbers and the tests, from the values of each bound column and the readings of each way's owner.

        A test fails where one of its values is NaN.
        """
        values = list(compress(values, self._is_used))
        columns = [*values, *(readings[:, place][owners] for place in self._free)]  # type: ignore[index]
        given = np.empty((ways, len(columns)))
        for place, column in enumerate(columns):
            given[:, place] = column
        self._evaluator.evaluate(given)
        for holds, needs in zip(self._evaluator.tests, self._needs, strict=True):
            for column in compress(values, needs):
                if column.dtype.kind == "f":
                    holds &= column == column
        return self._evaluator.numbers, self._evaluator.tests


class _Program:
    def __init__(
        self,
        expressions: Expressions,
        columns: Mapping[int, int],
        agents: int,
        numbers: Sequence[int],
        tests: Sequence[int],
    ) -> None:
        needed = _reachable(expressions, [*numbers, *tests], through_calls=False)
        register = {index: order for order, index in enumerate(needed)}
        self._registers = np.zeros((len(needed), min(_BLOCK, agents)))
        code: list[tuple[int, ...]] = []
        for index in needed:
            op, arguments, value = expressions.nodes[index]
            if op is Op.CONSTANT:
                self._registers[register[index]] = value
            elif op in (Op.SENSOR, Op.CALL):
                code.append((Op.SENSOR, register[index], columns[index], 0, 0))
            else:
                code.append((op, register[index], *(register[argument] for argument in arguments), 0, 0)[:5])
        for store, results in ((Op.STORE_NUMBER, numbers), (Op.STORE_TEST, tests)):
            code += [(store, row, register[index], 0, 0) for row, index in enumerate(results)]
        self._code = np.array(code, np.int32).reshape(-1, 5)
        self.numbers = np.zeros((len(numbers), agents))
        self.tests = np.zeros((len(tests), agents), bool)
        kernels.load(interpret, self._code, self._registers, np.zeros((0, 0)), self.numbers, self.tests)

    def run(self, readings: Array) -> tuple[Array, Array]:
        if len(readings) != self.tests.shape[1]:
            self.numbers, self.tests = (
                np.empty((len(each), len(readings)), each.dtype) for each in (self.numbers, self.tests)
            )
        interpret(self._code, self._registers, readings, self.numbers, self.tests)
        return self.numbers, self.tests


def constant_value(expressions: Expressions, node: int) -> float | None:
    """The value of an expression that depends on no sensor or belief."""
    if expressions.columns_of(node):
        return None
    if expressions.nodes[node].op is Op.CONSTANT:
        return float(expressions.nodes[node].value)
    evaluator = Evaluator(expressions, 1, numbers=[node])
    evaluator.evaluate(np.zeros((1, 0)))
    return float(evaluator.numbers[0, 0])


def _reachable(expressions: Expressions, results: Sequence[int], *, through_calls: bool) -> list[int]:
    """The nodes that the results need, arguments first."""
    found, frontier = set(results), list(results)
    while frontier:
        node = expressions.nodes[frontier.pop()]
        if through_calls or node.op is not Op.CALL:
            frontier += set(node.arguments) - found
            found.update(node.arguments)
    return sorted(found)
