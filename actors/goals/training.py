"""Learns a TF-tree: Tilde for the scenarios, and then FOIL within each."""

from collections.abc import Iterable, Sequence
from itertools import islice, product
from string import ascii_lowercase

import numpy as np

from icarus.actors.goals import tilde
from icarus.actors.goals.bindings import ANY, Corpus, Test
from icarus.actors.goals.foil import foil
from icarus.actors.memory.tf_tree import ANYTHING, Node, Rule, TFTree, situation_of
from icarus.knowledge.examples import ONE_SCENARIO, Example
from icarus.knowledge.logic import Literal

_WINDOW, _ROUNDS, _CHECKED = 16, 6, 1_000
_WRONG_TUPLES = 250
"""Of one example. If it has more, these are drawn from them."""
_EFFORT = 100_000_000
"""For one scenario's rules: some seconds."""
_GOALS_CHECKED, _MISSES_A_LITERAL = 20, 0.25

Window = dict[int, set[Literal]]
"""Some examples, each with wrong goals that rules have given for it."""


def train(examples: Sequence[Example]) -> TFTree:
    corpus, names = Corpus(examples), [example.scenario or ONE_SCENARIO for example in examples]
    scenarios = {name: number for number, name in enumerate(sorted(set(names)))}
    labels, nodes = np.array([scenarios[name] for name in names]), list[Node]()
    corpus.effort_left = 2 * _EFFORT
    _flatten(root := tilde.tilde(corpus, labels), list(scenarios), nodes, [], 0)
    reached = sorted({node.scenario for node in nodes if not node.branches})
    arriving = np.sort(tilde.rightly_classified(root))  # rules are of use only for the states that reach them
    members = {name: arriving[labels[arriving] == scenarios[name]] for name in reached}
    rules = tuple(rule for name in reached for rule in _windowed(corpus, name, members[name]))
    return TFTree(tuple(nodes), rules, corpus.arities)


def _windowed(corpus: Corpus, scenario: str, members: Iterable[int]) -> list[Rule]:
    """Quinlan's windowing: rules are learned from a few examples, to which those that they get wrong are added."""
    examples, order = corpus.examples, np.random.default_rng(0).permutation(list(members)).tolist()
    order = order[:_CHECKED]
    situations = {each: situation_of(examples[each].state, corpus.objects[each]) for each in order}
    window: Window = {each: set() for each in order[:_WINDOW]}
    best, fewest, corpus.effort_left = list[Rule](), np.inf, _EFFORT
    for number in range(_ROUNDS):
        tree, mistakes, misses = TFTree((), tuple(_rules(corpus, scenario, window)), {}), Window(), 0
        for each, situation in situations.items():
            given, right = list(islice(tree.goals(situation, scenario), _GOALS_CHECKED)), examples[each].goals or ()
            is_missed = given[0] not in right if given else bool(right)
            misses += is_missed
            if (wrong := set(given).difference(right)) or is_missed:
                mistakes[each] = wrong
        # Where no rules fit all examples, some of those are probably wrong, and a literal must earn its place.
        cost = misses and misses + _MISSES_A_LITERAL * sum(len(rule.body) for rule in tree.rules)
        if (cost := cost + len(mistakes) / (len(order) + 1)) < fewest:
            best, fewest = list(tree.rules), cost
        elif number > 1:
            break
        news = [each for each, wrong in mistakes.items() if each not in window or wrong - window[each]]
        if not news or corpus.effort_left <= 0:
            break
        window |= {each: window.get(each, set()) | mistakes[each] for each in news[:_WINDOW]}
    return best


def _rules(corpus: Corpus, scenario: str, window: Window) -> list[Rule]:
    goals = [goal for each in window for goal in corpus.examples[each].goals or ()]
    rated = []
    for predicate, arity, positive in sorted({(goal.atom[0], len(goal.atom) - 1, goal.positive) for goal in goals}):
        head = _literal(Test(predicate, tuple(range(1, arity + 1)), positive))
        tuples = {row: right for each in window for row, right in _tuples(corpus, each, head, window[each]).items()}
        for body, right, wrong in foil(corpus, np.array(list(tuples)), np.array(list(tuples.values()))):
            rated.append(((right + 1) / (right + wrong + 2), Rule(scenario, head, tuple(map(_literal, body)))))
    return [rule for _, rule in sorted(rated, key=lambda each: -each[0])]


def _tuples(corpus: Corpus, example: int, head: Literal, mistaken: set[Literal]) -> dict[tuple[int, ...], bool]:
    """The example with objects for the head, and whether that is a right goal. Half of a draw are near misses."""
    objects, arity = corpus.objects[example], len(head.atom) - 1
    right, wrong = (
        [
            tuple(map(objects.__getitem__, goal.atom[1:]))
            for goal in sorted(goals)
            if (goal.atom[0], goal.positive) == (head.atom[0], head.positive)
        ]
        for goals in (corpus.examples[example].goals or (), mistaken)
    )
    if len(objects) ** arity <= _WRONG_TUPLES:
        wrong += product(objects.values(), repeat=arity)
    else:
        random = np.random.default_rng(example)
        drawn = random.choice(list(objects.values()), (_WRONG_TUPLES, arity))
        if right:
            near = drawn[::2]
            is_kept = np.arange(arity) != random.integers(arity, size=(len(near), 1))
            near[is_kept] = random.choice(right, len(near))[is_kept]
        wrong += map(tuple, drawn.tolist())
    return {(example, *each): is_right for is_right, group in ((False, wrong), (True, right)) for each in group}


def _flatten(node: tilde.Node, scenarios: list[str], nodes: list[Node], passed: list[int], used: int) -> int:
    """`passed` renumbers the variables of the last test that passed. Along a path, no name has two meanings."""
    place, counts = len(nodes), node.counts.astype(int)
    numbers = passed if node.inherited else [ANY]
    added = max((each for test in node.test for each in test.variables), default=0) + 1 - len(numbers)
    numbers, used = [*numbers, *range(used + 1, used + 1 + added)], used + added
    test = tuple(_literal(each._replace(variables=tuple(numbers[v] for v in each.variables))) for each in node.test)
    nodes.append(Node(scenarios[counts.argmax()], int(counts.max()), int(counts.sum()), test, node.inherited, ()))
    contexts = zip(node.branches, (numbers, passed), strict=False)
    branches = tuple(_flatten(branch, scenarios, nodes, context, used) for branch, context in contexts)
    nodes[place] = nodes[place]._replace(branches=branches)
    return place


def _literal(test: Test) -> Literal:
    return Literal((test.predicate, *map(_name, test.variables)), test.positive)


def _name(variable: int) -> str:
    lap, letter = divmod(variable - 1, len(ascii_lowercase))
    return ANYTHING if variable == ANY else f"?{ascii_lowercase[letter]}{lap or ''}"
