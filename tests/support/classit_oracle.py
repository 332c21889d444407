"""CLASSIT and LABYRINTH the slow and obvious way: a concept is a list of its members, and nothing is cached.

Scores are equations 1 and 2 of the paper, in probabilities. Parts are mapped to roles by trying every mapping.
"""

import math
import statistics
from collections import Counter
from itertools import permutations

MAX_CHILDREN, TIE = 8, 1e-9
LABEL_WEIGHTS = {"simple": 1 / 32, "composite": 1 / 2}


class Node:
    def __init__(self, members, roles):
        self.members, self.roles, self.children, self.parent = members, roles, [], None

    def adopt(self, children):
        self.children = children
        for child in children:
            child.parent = self
        return self

    def __len__(self):
        return len(self.members)

    def __bool__(self):
        return True


def numbers_in(members, name):
    return [member[name] for member in members if isinstance(member.get(name), float)]


class Oracle:
    def __init__(self, acuity=0.5, cutoff=0.03, weights=None, *, of_parts=False):
        self.acuity, self.cutoff, self.weights = acuity, cutoff, weights or {}
        self.root, self.acuities, self.refresh_at, self.used = None, {}, 0, Counter()
        self.parts = self if of_parts else Oracle(acuity, cutoff, weights, of_parts=True)

    def learn(self, instance):
        """Returns the leaf. Parts are learned first, the deepest before the others' wholes."""
        parts = instance.get("parts", [])
        leaves = [self.parts.learn(part) for part in parts]
        roles = [[own(part) | labels(leaf, part)] for part, leaf in zip(parts, leaves, strict=True)]
        new = Node([own(instance)], roles)
        if self.root is None:
            self.root = new
            return new
        self._refresh_acuity(new)
        return self._sort(self.root, new)

    def guesses(self, members, count, kind):
        """The expected number of correct guesses of these members' attributes, for one of `count` objects."""
        total = 0.0
        for name in {name for member in members for name in member}:
            weight = LABEL_WEIGHTS[name[0]] if isinstance(name, tuple) else self.weights.get(name, 1)
            given = [member[name] for member in members if isinstance(member.get(name), str | set)]
            values = Counter(value for each in given for value in (each if isinstance(each, set) else [each]))
            total += weight * sum((times / count) ** 2 for times in values.values())
            if numbers := numbers_in(members, name):
                acuity = self.acuities.get((kind, name))
                sharp = acuity / math.hypot(deviation(numbers), acuity) if acuity else 1
                total += weight * (len(numbers) / count) ** 2 * sharp
        return total

    def score(self, node):
        roles = sum(self.guesses(role, len(node), "roles") for role in node.roles)
        return self.guesses(node.members, len(node), "own") + roles

    def utility(self, children, parent):
        total = sum(map(len, children))
        return (sum(len(child) / total * self.score(child) for child in children) - self.score(parent)) / len(children)

    def joined(self, node, other):
        few, many = sorted([node.roles, other.roles], key=len)
        mappings = [
            [role + many[place] for role, place in zip(few, places, strict=True)]
            + [role for place, role in enumerate(many) if place not in places]
            for places in permutations(range(len(many)), len(few))
        ]
        best = max(mappings, key=lambda roles: sum(self.guesses(role, 1, "roles") for role in roles))
        return Node(node.members + other.members, best)

    def _refresh_acuity(self, new):
        count = len(self.root) + 1
        due = count >= self.refresh_at
        if due:
            self.refresh_at = count + (count + 1) // 2
        fillers = [part for role in self.root.roles + new.roles for part in role]
        for kind, members in {"own": self.root.members + new.members, "roles": fillers}.items():
            for name in {name for member in members for name in member}:
                if (due or (kind, name) not in self.acuities) and len(set(numbers := numbers_in(members, name))) > 1:
                    self.acuities[kind, name] = self.acuity * self._robust_deviation(numbers, kind, name, due)

    def _robust_deviation(self, numbers, kind, name, due):
        instances, size = [leaf for leaf in leaves(self.root) for _ in leaf.members], min(len(self.root), 32) * due
        sample = [instances[(2 * place + 1) * len(instances) // (2 * size)] for place in range(size)]
        groups = [leaf.members if kind == "own" else [part for role in leaf.roles for part in role] for leaf in sample]
        groups = [found for group in groups if (found := numbers_in(group, name))]
        centre, spread = statistics.fmean(numbers), deviation(numbers)
        while len(bulk := [group for group in groups if deviation(group, centre) <= 2 * spread]) >= 5:
            centre = statistics.fmean(map(statistics.fmean, bulk))
            trimmed = math.sqrt(statistics.fmean(deviation(group, centre) ** 2 for group in bulk))
            if not 1e-12 < trimmed < spread / 5:
                break
            spread = trimmed
        return spread

    def _sort(self, node, new):
        if not node.children:
            return self._settle(node, new)
        best, second = self._hosts(node, new)
        if self._rebalance(node) or self._reorganise(node, best, second):
            return self._sort(node, new)
        self._add(node, new)
        placed = [self.joined(child, new) if child is best else child for child in node.children]
        lead = self.utility([*node.children, new], node) - self.utility(placed, node)
        if len(node.children) < MAX_CHILDREN and lead * len(node) > TIE:
            self.used["create"] += 1
            node.adopt([*node.children, new])
            return new
        self.used["place"] += 1
        return self._sort(best, new)

    def _hosts(self, node, new):
        def gain(child):
            return (len(child) + 1) * self.score(self.joined(child, new)) - len(child) * self.score(child)

        return sorted(node.children, key=lambda child: (-round(gain(child), 8), len(child)))[:2]

    def _rebalance(self, node):
        for child in node.children:
            if child.children and lopsided(len(child), node):
                self.used["rebalance"] += 1
                if len(node.children) - 1 + len(child.children) <= MAX_CHILDREN:
                    node.adopt(without(node, child) + child.children)
                else:
                    crowded = node if len(node.children) > 2 else child
                    self._merge(crowded, *sorted(crowded.children, key=len)[:2])
                return True
        return False

    def _reorganise(self, node, best, second):
        merged = divided = -math.inf
        if len(node.children) > 2 and not lopsided(len(best) + len(second), node):
            merged = self.utility([*without(node, best, second), self.joined(best, second)], node)
        if best.children and len(node.children) - 1 + len(best.children) <= MAX_CHILDREN:
            divided = self.utility(without(node, best) + best.children, node)
        margin = 1e-6 * (1 + sum(len(child) * self.score(child) for child in node.children)) / len(node)
        if max(merged, divided) <= self.utility(node.children, node) + margin:
            return False
        if divided > merged + TIE / len(node):
            self.used["split"] += 1
            node.adopt(without(node, best) + best.children)
        else:
            self.used["merge"] += 1
            self._merge(node, best, second)
        return True

    def _merge(self, node, one, other):
        node.adopt([*without(node, one, other), self.joined(one, other).adopt([one, other])])

    def _add(self, node, new):
        both = self.joined(node, new)
        node.members, node.roles = both.members, both.roles

    def _settle(self, leaf, new):
        both, worth = self.joined(leaf, new), len(leaf) * self.score(leaf)
        loss = worth + self.score(new) - len(both) * self.score(both)
        usual = 2 * max(self.score(new) - self.score(self.root), 0)
        if loss <= self.cutoff * usual + TIE * (1 + worth):
            self.used["absorb"] += 1
            self._add(leaf, new)
            return leaf
        if leaf.parent:
            leaf.parent.adopt([both if child is leaf else child for child in leaf.parent.children])
        else:
            self.root = both
        both.adopt([leaf, new])
        return new


def leaves(node):
    return [leaf for child in node.children for leaf in leaves(child)] or [node]


def deviation(numbers, mean=None):
    mean = statistics.fmean(numbers) if mean is None else mean
    return math.sqrt(statistics.fmean((number - mean) ** 2 for number in numbers))


def own(instance):
    return {name: value for name, value in instance.items() if name != "parts"}


def labels(leaf, part):
    kind = "composite" if part.get("parts") else "simple"
    return {(kind, leaf): "is"} | labels(leaf.parent, part) if leaf else {}


def lopsided(count, parent):
    return count > 32 and count > 0.8 * len(parent)


def without(node, *gone):
    return [child for child in node.children if child not in gone]
