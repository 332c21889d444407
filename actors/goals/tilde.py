"""Tilde (Blockeel and De Raedt, 1997): a decision tree whose tests are conjunctions of literals."""

from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from icarus.actors.goals.bindings import Conjunction, Corpus, Table, TooManyBindings
from icarus.actors.goals.lookahead import BITS_A_LITERAL, candidates, simplified
from icarus.runtime.module import Array

MAX_DEPTH = 30
_SAMPLE, _FINALISTS, _MOST_INHERITED = 80, 6, 10
_CONFIDENCE = 0.25


class Node(NamedTuple):
    counts: Array
    """Of its examples, by class."""
    agreeing: Array
    """Those of its examples that are of its most frequent class."""
    test: Conjunction = ()
    inherited: int = 0
    """How many of the test's first literals have passed on the way here. The rest may use their variables."""
    branches: tuple[Node, ...] = ()
    """For yes and for no, unless it is a leaf."""


def tilde(corpus: Corpus, labels: Array) -> Node:
    """`labels` are the examples' classes, from 0."""
    classes = np.eye(labels.max() + 1)[labels]
    shuffled = np.random.default_rng(0).permutation(len(labels))

    def grown(examples: Array, passed: Conjunction, depth: int) -> Node:
        counts = classes[examples].sum(axis=0)
        leaf = Node(counts, examples[labels[examples] == counts.argmax()])
        if leaf.counts.max() == len(examples) or depth == MAX_DEPTH:
            return leaf
        if not (split := _best_split(corpus, examples, classes[examples], passed)):
            return leaf
        test, inherited, yes = split
        branches = grown(examples[yes], test, depth + 1), grown(np.delete(examples, yes), passed, depth + 1)
        return min(leaf, leaf._replace(test=test, inherited=inherited, branches=branches), key=_pessimistic_errors)

    return grown(shuffled, (), 0)


def rightly_classified(node: Node) -> Array:
    return np.concatenate(list(map(rightly_classified, node.branches))) if node.branches else node.agreeing


def _best_split(
    corpus: Corpus, examples: Array, classes: Array, passed: Conjunction
) -> tuple[Conjunction, int, Array] | None:
    """A sample with enough of each class proposes tests, and all examples choose among them."""
    totals, ranks = classes.sum(axis=0), (classes.cumsum(axis=0) * classes).sum(axis=1)
    sample = np.sort(np.argsort(ranks, kind="stable")[:_SAMPLE])
    judge, everything = partial(_judge, classes[sample].sum(axis=0)), _table(examples)
    best, worth = None, -np.inf
    for context in dict.fromkeys([(), passed if len(passed) <= _MOST_INHERITED else ()]):
        start = corpus.matched(everything, context)
        found = candidates(corpus, corpus.matched(_table(examples[sample]), context), classes[sample], judge)
        for _, tests in found[:_FINALISTS]:
            try:
                yes = np.unique(corpus.matched(start, tests).origins)
            except TooManyBindings:
                continue
            gain = float(information_gain(totals, classes[yes].sum(axis=0)))
            if gain > 1e-6 and gain - BITS_A_LITERAL * len(tests) > worth:
                tests = simplified(corpus, start, tests, partial(np.array_equal, yes))
                best, worth = (context + tests, len(context), yes), gain - BITS_A_LITERAL * len(tests)
    return best


def information_gain(totals: Array, yes: Array) -> Array:
    """In bits over all examples. The last axis is the class."""
    return np.asarray(_bits(totals) - _bits(yes) - _bits(totals - yes))


def _judge(totals: Array, yes: Array) -> tuple[Array, Array]:
    """At best, further literals keep the classes that are covered most, and none of the others."""
    shares = yes / np.maximum(totals, 1)
    ranks = np.argsort(np.argsort(-shares, axis=1, kind="stable"), axis=1)
    kept = [yes * flags for rank in range(min(len(totals), 8)) for flags in (ranks <= rank, ranks == rank)]
    return information_gain(totals, yes), information_gain(totals, np.array(kept)).max(axis=0)


def _bits(counts: Array) -> Array:
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray(-(counts * np.log2(np.where(counts > 0, shares, 1))).sum(axis=-1))


def _pessimistic_errors(node: Node) -> float:
    """C4.5's estimate, from the upper end of a confidence interval."""
    if node.branches:
        return sum(map(_pessimistic_errors, node.branches))
    total, square = node.counts.sum(), NormalDist().inv_cdf(_CONFIDENCE) ** 2
    if (errors := total - node.counts.max() + 0.5) < 1:
        return float(total * (1 - _CONFIDENCE ** (1 / total)))
    spread = np.sqrt(square * (errors * (1 - errors / total) + square / 4))
    return float(total * (errors + square / 2 + spread) / (total + square))


def _table(examples: Array) -> Table:
    return Table(examples[:, None], np.arange(len(examples)))
