import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icarus import UsageError
from icarus.knowledge.evaluation import Evaluator
from icarus.knowledge.expressions import Expressions

SENSORS = ["a", "b", "c"]
READINGS = np.vstack(
    [np.random.default_rng(0).normal(size=(270, 3)), np.random.default_rng(0).integers(-2, 3, (30, 3))]
)
UNARY = ["sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "tanh", "floor", "ceil"]
PYTHON = {name: getattr(math, name) for name in [*UNARY, "atan2", "pi"]} | {
    "hypot": lambda x, y: float(np.hypot(float(x), float(y))),
    "clip": lambda x, low, high: min(max(x, low), high),
    "sign": lambda x: (x > 0) - (x < 0),
    "twice": lambda x: 2 * x,
}


def evaluate(source, **definitions):
    expressions = Expressions(SENSORS, {"twice": lambda values: 2 * values})
    for name, definition in definitions.items():
        expressions.define(name, definition)
    node = expressions.parse(source)
    evaluator = Evaluator(expressions, len(READINGS), numbers=[node], tests=[node])
    evaluator.evaluate(READINGS)
    return evaluator.numbers[0], evaluator.tests[0]


def compound(parts):
    binary = ["+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "and", "or"]
    forms = [
        *(f"({{}} {operator} {{}})" for operator in binary),
        *(f"{name}({{}})" for name in [*UNARY, "abs", "round", "sign"]),
        *[
            "(-{})",
            "(+{})",
            "(not {})",
            "({} ** 2)",
            "({} if {} else {})",
            "({} < {} <= {})",
            "({} >= {} != {})",
            "({} in ({}, {}))",
        ],
        *["({} not in [{}])", "min({}, {})", "max({}, {}, {})", "clip({}, {}, {})", "hypot({}, {})", "twice(a + {})"],
        "atan2({} + 0.0, 1 + abs({}))",
    ]
    return st.builds(str.format, st.sampled_from(forms), parts, parts, parts)


@settings(max_examples=300)
@given(st.recursive(st.sampled_from([*SENSORS, *SENSORS, "0", "1", "-2.5", "pi", "True"]), compound, max_leaves=12))
def test_expressions_mean_what_they_do_in_python(source):
    numbers, tests = evaluate(source)
    code = compile(source, "", "eval")
    for row, readings in enumerate(READINGS.tolist()):
        try:
            expected = float(eval(code, PYTHON | dict(zip(SENSORS, readings, strict=True))))
        except ArithmeticError, ValueError:
            continue
        assert numbers[row] == pytest.approx(expected, rel=1e-12, nan_ok=True), readings
        assert tests[row] == bool(expected)


def test_where_python_would_raise_the_result_is_ieee():
    assert np.isposinf(evaluate("1 / (a - a)")[0]).all()
    assert not evaluate("sqrt(-1 - abs(a)) > 0")[1].any()


def test_definitions_and_several_lines():
    numbers, _ = evaluate("  gain * lean  # why\r\n + 1", gain=3, lean="a - twice(twice(b))")
    assert (numbers == 3 * (READINGS[:, 0] - 4 * READINGS[:, 1]) + 1).all()


def test_nested_chains_are_read_once():
    assert not evaluate("0 < (" * 40 + "a" + ") < 1" * 40)[1].any()


def test_shared_definitions_do_not_grow_exponentially():
    chain = {f"d{index + 1}": f"d{index} + d{index}" for index in range(300)}
    assert (evaluate("d300", d0="a", **chain)[0] == READINGS[:, 0] * 2.0**300).all()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("aa > 0", "'aa' is not a sensor or an earlier definition; did you mean 'a'"),
        ("sqr(a)", "no function 'sqr'; did you mean 'sqrt'"),
        ("clip(a, 1)", "takes 3 arguments, not 2"),
        ("max(a)", "takes 2 or more"),
        ("twice(2)", "depends on a sensor"),
        ("a = 0", "at column 3"),
        ("", "cannot read"),
        ("a\0", "cannot read"),
        ("a > 0 & b > 0", "did you mean 'and'"),
        ("a ^ 2", r"did you mean '\*\*'"),
        ("__import__('os')", "only numbers"),
        ("a.__class__", "only numbers"),
        ("(lambda: 1)()", "only numbers"),
        ("[x for x in a]", "only numbers"),
        ("a[0]", "only numbers"),
        ("a in b", "with a list"),
        ("min(a, key=b)", "only numbers"),
        ("1j", "only numbers"),
        ("9" * 400, "too large"),
        ("-" * 1_900 + "a", "nested at most|cannot read"),
        ("a+" * 200 + "a", "nested at most"),
        ("(" * 900 + "a" + ")" * 900, "cannot read"),
        ("a+" * 100_000, "at most 2,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_refused(source, message):
    with pytest.raises(UsageError, match=message):
        evaluate(source)


@given(st.text("ab01 .,()[]+-*/<>=!_'\"\n#\\eifnotmx:", max_size=20))
def test_any_text_gives_a_result_or_a_usage_error(source):
    try:
        numbers, _ = evaluate(source)
    except UsageError:
        return
    assert numbers.shape == (len(READINGS),)


def test_a_name_is_taken_as_it_is_spelled():
    micro, mu = "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}"
    values, _ = evaluate(f"({micro}) - 2 * {mu}", **{micro: "a", mu: "b"})
    assert (values == READINGS[:, 0] - 2 * READINGS[:, 1]).all()
