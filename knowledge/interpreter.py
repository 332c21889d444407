"""The kernel that runs a program over a cohort: one instruction for a block of agents at a time, which vectorises."""

import math

import numpy as np

from icarus.knowledge.operations import Op
from icarus.runtime.kernels import inlined, kernel
from icarus.runtime.module import Array


@kernel
def interpret(code: Array, registers: Array, readings: Array, numbers: Array, tests: Array) -> None:
    """A row of `code` is an operation, a target and three operands. Results have a column for each agent."""
    block = registers.shape[1]
    for start in range(0, len(readings), block):
        stop = min(start + block, len(readings))
        for line in range(len(code)):
            op, target, first = code[line, 0], code[line, 1], code[line, 2]
            if op == Op.SENSOR:
                _copy(registers[target, : stop - start], readings[start:stop, first])
            elif op == Op.STORE_NUMBER:
                _copy(numbers[target, start:stop], registers[first])
            elif op == Op.STORE_TEST:
                _copy(tests[target, start:stop], registers[first])
            else:
                second, third = registers[code[line, 3]], registers[code[line, 4]]
                _apply(op, registers[target, : stop - start], registers[first], second, third)


@inlined
def _copy(target: Array, source: Array) -> None:
    for row in range(len(target)):
        target[row] = source[row]


@inlined
def _apply(op: int, out: Array, x: Array, y: Array, z: Array) -> None:
    rows = len(out)
    if op == Op.LESS:
        for row in range(rows):
            out[row] = x[row] < y[row]
    elif op == Op.LESS_EQUAL:
        for row in range(rows):
            out[row] = x[row] <= y[row]
    elif op == Op.SELECT:
        for row in range(rows):
            chosen, other = y[row], z[row]
            out[row] = chosen if x[row] != 0 else other
    elif op == Op.ADD:
        for row in range(rows):
            out[row] = x[row] + y[row]
    elif op == Op.SUBTRACT:
        for row in range(rows):
            out[row] = x[row] - y[row]
    elif op == Op.MULTIPLY:
        for row in range(rows):
            out[row] = x[row] * y[row]
    elif op == Op.DIVIDE:
        for row in range(rows):
            out[row] = x[row] / y[row]
    elif op == Op.EQUAL:
        for row in range(rows):
            out[row] = x[row] == y[row]
    elif op == Op.NOT_EQUAL:
        for row in range(rows):
            out[row] = x[row] != y[row]
    elif op == Op.ABS:
        for row in range(rows):
            out[row] = abs(x[row])
    else:
        for row in range(rows):
            out[row] = _library_function(op, x[row], y[row])


@inlined
def _library_function(op: int, x: float, y: float) -> float:
    """The operations that cost more than choosing among them does."""
    if op == Op.FLOOR_DIVIDE:
        return float(np.floor_divide(x, y))
    if op == Op.MODULO:
        return float(np.remainder(x, y))
    if op == Op.POWER:
        return math.pow(x, y)
    if op == Op.SQRT:
        return math.sqrt(x)
    if op == Op.EXP:
        return math.exp(x)
    if op == Op.LOG:
        return math.log(x)
    if op == Op.SIN:
        return math.sin(x)
    if op == Op.COS:
        return math.cos(x)
    if op == Op.TAN:
        return math.tan(x)
    if op == Op.ASIN:
        return math.asin(x)
    if op == Op.ACOS:
        return math.acos(x)
    if op == Op.ATAN:
        return math.atan(x)
    if op == Op.ATAN2:
        return math.atan2(x, y)
    if op == Op.TANH:
        return math.tanh(x)
    if op == Op.HYPOT:
        return math.hypot(x, y)
    if op == Op.FLOOR:
        return float(np.floor(x))
    if op == Op.CEIL:
        return float(np.ceil(x))
    return float(np.rint(x))
