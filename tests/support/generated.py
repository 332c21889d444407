"""Seeded data for the tests of concept formation."""

import random


def table(seed, count, *, nominal=4, numeric=2, kinds=4, noise=0.2, missing=0.0):
    """Noisy members of a few kinds, with the kind as `class`."""
    draw = random.Random(seed)
    usual = [
        ([draw.choice("abcd") for _ in range(nominal)], [draw.uniform(0, 10) for _ in range(numeric)])
        for _ in range(kinds)
    ]
    rows = []
    for kind in draw.choices(range(kinds), k=count):
        values, means = usual[kind]
        row = {f"a{n}": draw.choice("abcd") if draw.random() < noise else value for n, value in enumerate(values)}
        row |= {f"n{n}": draw.gauss(mean, 3 * noise) for n, mean in enumerate(means)}
        rows.append({name: value for name, value in row.items() if draw.random() >= missing} | {"class": f"k{kind}"})
    return rows


def furniture(seed, count):
    """Stools, chairs and tables, told apart only by their unordered parts. A top is itself made of parts."""
    draw = random.Random(seed)

    def part(shape, length):
        return {"shape": shape, "length": draw.gauss(length, 0.3)}

    def top(boards):
        return {"shape": "top", "length": draw.gauss(5, 0.3), "parts": [part("board", 4) for _ in range(boards)]}

    designs = {
        "stool": lambda: [part("leg", 4), part("leg", 4), part("seat", 3)],
        "chair": lambda: [part("leg", 4), part("leg", 4), part("seat", 3), part("back", 6)],
        "table": lambda: [part("leg", 8), part("leg", 8), top(3)],
        "desk": lambda: [part("leg", 8), part("leg", 8), top(1)],
    }
    pieces = [{"class": name, "parts": designs[name]()} for name in draw.choices(list(designs), k=count)]
    for piece in pieces:
        draw.shuffle(piece["parts"])
    return pieces


def without_class(rows):
    return [{name: value for name, value in row.items() if name != "class"} for row in rows]


def classes(rows):
    return [row["class"] for row in rows]


def described(concept):
    """A hierarchy as plain values, for comparing."""
    numbers = {name: tuple(round(each, 6) for each in normal) for name, normal in concept.numbers.items()}
    roles = [described(role)[:3] for role in concept.roles]
    return concept.count, concept.values, numbers, roles, [described(child) for child in concept.children]


def depth(concept):
    return 1 + max(map(depth, concept.children)) if concept.children else 0
