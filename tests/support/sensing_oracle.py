"""The paper's cycle for one agent, written for reading. It touches the world only through `read`."""

import math
from collections import Counter, defaultdict
from statistics import NormalDist


def names_in(expression):
    return set(compile(str(expression), "", "eval").co_names)


class Oracle:
    def __init__(self, table):
        self.settings, self.sensors = table["sensing"], list(table["sensors"])
        self.states = table["states"]
        self.selective = self.settings["policy"] == "learned"
        self.held, self.checked = Counter(), Counter()
        self.durations, self.followers = defaultdict(list), defaultdict(Counter)
        self.state = None

    def step(self, observation, first):
        """Returns the active state and the sensors that were read."""
        self.observation, self.fresh = observation, {}
        if first:
            self.state, self.clock = None, 0
        self.clock += 1
        if self.state is not None:
            self.age += 1
        if not self.selective:
            if (self.clock - 1) % self.settings.get("every", 1):
                return self.state, set()
            self.read(self.sensors)
        if self.state is None or not self.carry_on():
            self.read(self.sensors)
            self.enter(self.best(state for state in range(len(self.states)) if self.matches(state)))
        return self.state, set(self.fresh)

    def carry_on(self):
        overdue = not self.selective or self.age > self.overdue_age()
        self.read(names_in(self.states[self.state]["action"]))
        for slot, literal in enumerate(self.literals()):
            self.survival[slot] *= self.chance(slot)
            if self.survival[slot] < 0.5:
                self.read(names_in(literal))
        if overdue:
            self.read_successors()
        broken = False
        for slot, literal in enumerate(self.literals()):
            if names_in(literal) <= set(self.fresh):
                self.survival[slot] = 1
                broken |= not self.holds(literal)
                if self.learns("conditions"):
                    self.checked[self.state, slot] += 1
                    self.held[self.state, slot] += self.holds(literal)
        if not (broken or overdue):
            return True
        self.read_successors()
        rivals = [rival for rival in self.likely() if self.matches(rival) and (broken or self.beats(rival))]
        if rivals:
            self.enter(self.best(rivals))
        return bool(rivals) or not broken

    def read(self, sensors):
        self.fresh |= {sensor: self.observation[sensor] for sensor in sensors}

    def read_successors(self):
        for rival in self.likely():
            for state in [rival, self.state] if self.is_waiting_peer(rival) else [rival]:
                for condition in self.states[state]["when"]:
                    self.read(names_in(condition))

    def holds(self, literal):
        return bool(eval(literal, {}, self.fresh))

    def matches(self, state):
        return all(self.holds(condition) for condition in self.states[state]["when"])

    def interrupts(self, rival):
        own, other = self.states[self.state], self.states[rival]
        if "successors" in own:
            return other["name"] in own["successors"] and other["priority"] >= own["priority"]
        return self.best([self.state, rival]) == rival

    def is_waiting_peer(self, rival):
        return self.states[rival]["priority"] == self.states[self.state]["priority"] and not self.interrupts(rival)

    def beats(self, rival):
        return self.interrupts(rival) or (self.is_waiting_peer(rival) and not self.matches(self.state))

    def best(self, states):
        return min(states, key=lambda state: (-self.states[state]["priority"], state), default=None)

    def literals(self):
        return self.states[self.state]["when"] + self.states[self.state]["effects"]

    def learns(self, what):
        return self.selective and self.settings.get(f"learn_{what}", True)

    def chance(self, slot):
        return (self.held[self.state, slot] + 2) / (self.checked[self.state, slot] + 5)

    def overdue_age(self):
        durations = [1, *self.durations[self.state]]
        mean = sum(durations) / len(durations)
        variance = (sum((duration - mean) ** 2 for duration in durations) + 0.1**2) / len(durations)
        return NormalDist(mean, math.sqrt(variance)).inv_cdf(1 - 0.84)

    def likely(self):
        names = self.states[self.state].get("successors", [state["name"] for state in self.states])
        prior = Counter(index for index, state in enumerate(self.states) if state["name"] in names)
        del prior[self.state]
        counts = prior + self.followers[self.state]
        threshold = min(0.05, 0.5 / max(1, len(prior)))
        return [state for state, count in counts.items() if state in prior and count >= threshold * counts.total()]

    def enter(self, state):
        if state != self.state:
            if self.state is not None and self.learns("durations"):
                self.durations[self.state].append(self.age)
            if self.state is not None and state is not None and self.learns("successors"):
                self.followers[self.state][state] += 1
            self.state, self.age = state, 0
        if state is not None:
            self.survival = [1] * len(self.literals())
            self.read(names_in(self.states[state]["action"]))
