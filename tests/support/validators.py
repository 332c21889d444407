"""Checks plans with other people's readers: unified-planning, and plado for what that cannot read."""

import warnings
from functools import lru_cache
from itertools import product

from plado.parser import parse_and_normalize
from plado.semantics.applicable_actions_generator import ApplicableActionsGenerator
from plado.semantics.goal_checker import GoalChecker
from plado.semantics.successor_generator import SuccessorGenerator
from plado.semantics.task import Task
from unified_planning.engines import UPSequentialSimulator
from unified_planning.environment import get_environment
from unified_planning.io import PDDLReader
from unified_planning.model.walkers import StateEvaluator

get_environment().error_used_name = False  # PDDL lets a type and a predicate have one name


def verdict(domain, problem, steps, decomposition=None):
    """Who found the plan valid, or "invalid", or "unreadable"."""
    if model := _read(str(domain), str(problem)):
        return "valid by unified-planning" if _simulate(model, steps, decomposition) else "invalid"
    try:
        task = Task(*parse_and_normalize(str(domain), str(problem)))
    except Exception:
        return "unreadable"
    return "valid by plado" if _follow(task, steps) else "invalid"


def is_valid(*arguments):
    return verdict(*arguments).startswith("valid")


@lru_cache(1)
def _read(domain, problem):
    try:
        with warnings.catch_warnings(action="ignore"):
            return PDDLReader().parse_problem(domain, problem)
    except Exception:
        return None


def _follow(task, steps):
    state, applicable, successors = task.initial_state, ApplicableActionsGenerator(task), SuccessorGenerator(task)
    for step in steps:
        matching = [action for action in applicable(state) if task.dump_action(*action).split() == step.split()]
        if not matching:
            return False
        ((state, _),) = successors(state, matching[0])
    return GoalChecker(task)(state)


def _simulate(model, steps, decomposition):
    with warnings.catch_warnings(action="ignore"):
        simulator = UPSequentialSimulator(model, error_on_failed_checks=False)
    states = [simulator.get_initial_state()]
    for step in steps:
        name, *arguments = step[1:-1].split()
        states.append(simulator.apply(states[-1], model.action(name), list(map(model.object, arguments))))
        if states[-1] is None:
            return False
    return simulator.is_goal(states[-1]) and (decomposition is None or _derives(model, decomposition, steps, states))


def _derives(model, tasks, steps, states):
    """Each method's task, subtasks and precondition must fit under one binding, and the leaves must be the plan."""
    children = {}
    for task in tasks:
        children.setdefault(task["parent"], []).append(task["task"])
    if [task["task"] for task in tasks if not task["method"]] != steps:
        return False
    if not _fits(model, model.task_network, model.task_network.variables, [], children.get(None, []), [], states[0]):
        return False
    done = 0
    for place, task in enumerate(tasks):
        done += not task["method"]
        if task["method"]:
            method = model.method(task["method"])
            head = [(method.achieved_task.task.name, method.achieved_task.parameters, task["task"])]
            if not _fits(
                model, method, method.parameters, head, children.get(place, []), method.preconditions, states[done]
            ):
                return False
    return True


def _fits(model, network, variables, head, done, conditions, state):
    expected = [network.get_subtask(label) for label in network.total_order()]
    if len(expected) != len(done):
        return False
    binding, expressions = {}, model.environment.expression_manager
    pairs = [(each.task.name, each.parameters, text) for each, text in zip(expected, done, strict=True)]
    for name, terms, text in head + pairs:
        given, *arguments = text[1:-1].split()
        for term, argument in zip(expressions.auto_promote(terms), map(model.object, arguments), strict=False):
            fixed = term.object() if term.is_object_exp() else binding.setdefault(term.parameter(), argument)
            if fixed != argument or not term.type.is_compatible(argument.type):
                return False
        if given != name:
            return False
    free, evaluator = [each for each in variables if each not in binding], StateEvaluator(model)
    for choice in product(*(model.objects(each.type) for each in free)):
        full = binding | dict(zip(free, choice, strict=True))
        if all(
            evaluator.evaluate(each.substitute(full), state).is_true()
            for each in [*conditions, *network.non_temporal_constraints()]
        ):
            return True
    return False
