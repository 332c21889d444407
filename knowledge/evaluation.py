"""Evaluates some of an agent's expressions for a whole cohort at once."""

from collections.abc import Mapping, Sequence

import numpy as np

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
        self, expressions: Expressions, agents: int, *, numbers: Sequence[int] = (), tests: Sequence[int] = ()
    ) -> None:
        nodes = expressions.nodes
        needed = _reachable(expressions, [*numbers, *tests], through_calls=True)
        # The result of a user's function joins the readings as one more column.
        calls = [index for index in needed if nodes[index].op is Op.CALL]
        columns = {index: expressions.column_count + order for order, index in enumerate(calls)}
        self._calls = [
            (nodes[index].value, column, _Program(expressions, columns, agents, nodes[index].arguments, ()))
            for index, column in columns.items()
        ]
        self._functions = expressions.functions
        self._extended = np.zeros((agents if calls else 0, expressions.column_count + len(calls)))
        self._program = _Program(expressions, columns, agents, numbers, tests)
        self.numbers, self.tests = self._program.numbers, self._program.tests
        self.calls_user_code = bool(calls)

    def evaluate(self, readings: Array) -> None:
        """`readings` has a row for each agent and a column for each sensor and then each belief."""
        if self._calls:
            self._extended[:, : readings.shape[1]] = readings
            readings = self._extended
            for name, column, arguments in self._calls:
                arguments.run(readings)
                result = np.asarray(self._functions[name](*arguments.numbers))
                if result.shape != (len(readings),) or result.dtype.kind not in "biuf":
                    raise RunFailed(
                        f"the function {name}() must return one number for each of the {len(readings)} agents, "
                        f"and returned {result.dtype} of shape {result.shape}"
                    )
                readings[:, column] = result
        self._program.run(readings)

    def evaluate_any(self, readings: Array) -> tuple[Array, Array]:
        """The numbers and the tests for any number of rows."""
        size, parts = self.tests.shape[1], [(self.numbers[:, :0], self.tests[:, :0])]
        for some in (readings[start : start + size] for start in range(0, len(readings), size)):
            self.evaluate(some if len(some) == size else np.resize(some, (size, some.shape[1])))
            parts.append((self.numbers[:, : len(some)].copy(), self.tests[:, : len(some)].copy()))
        return np.hstack([each[0] for each in parts]), np.hstack([each[1] for each in parts])


class _Program:
    def __init__(
        self,
        expressions: Expressions,
        call_columns: Mapping[int, int],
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
                code.append((Op.SENSOR, register[index], call_columns.get(index, value), 0, 0))
            else:
                code.append((op, register[index], *(register[argument] for argument in arguments), 0, 0)[:5])
        for store, results in ((Op.STORE_NUMBER, numbers), (Op.STORE_TEST, tests)):
            code += [(store, row, register[index], 0, 0) for row, index in enumerate(results)]
        self._code = np.array(code, np.int32).reshape(-1, 5)
        self.numbers = np.zeros((len(numbers), agents))
        self.tests = np.zeros((len(tests), agents), bool)
        kernels.load(interpret, self._code, self._registers, np.zeros((0, 0)), self.numbers, self.tests)

    def run(self, readings: Array) -> None:
        interpret(self._code, self._registers, readings, self.numbers, self.tests)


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
