"""Goal generators: TF-trees at work in an agent."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from icarus.actors.goals.training import train
from icarus.actors.memory.tf_tree import TFTree, situation_of
from icarus.actors.views import View
from icarus.knowledge.agent import Agent
from icarus.knowledge.examples import read_examples
from icarus.knowledge.logic import Atom, Domain, written
from icarus.knowledge.planning import misfit
from icarus.knowledge.schema import GeneratorSection
from icarus.runtime.errors import UsageError, did_you_mean
from icarus.runtime.paths import user_path

_MOST_PROPOSALS = 100
_trained = lru_cache(16)(train)


def trees_of(agent: Agent, stored: Mapping[str, Any] | None) -> dict[str, Any]:
    """Dumped. A generator without examples takes its tree from `stored`, unless that is None."""
    trees = {}
    for index, section in enumerate(agent.sections.generators):
        assert agent.planning
        with agent.file.at("generators", index, *["examples"] * bool(section.examples)):
            if tree := _tree_for(section, agent.file.folder or Path(), stored):
                _check_fit(tree, agent.planning.base.domain)
                trees[section.name] = tree.dump()
    return trees


def proposals(tree: TFTree, view: View) -> tuple[str, tuple[str, ...]]:
    """The scenario, and the goals that its rules give and that do not hold yet. A type counts as a predicate."""
    universe, tested = view.universe, {literal.atom[0] for literal in tree.literals()}
    facts: list[Atom] = [fact for fact in (*view.situation.true, *universe.static.facts) if fact[0] in tested]
    facts += [(kind, name) for kind in tested - universe.domain.predicates.keys() for name in universe.members((kind,))]
    scenario = tree.scenario(situation := situation_of(facts, universe.order))
    goals: Iterator[str] = (
        written(*each) for each in tree.goals(situation, scenario) if not view.situation.holds(each, {})
    )
    return scenario, tuple(dict.fromkeys(islice(goals, _MOST_PROPOSALS)))


def _tree_for(section: GeneratorSection, folder: Path, stored: Mapping[str, Any] | None) -> TFTree | None:
    if examples := section.examples:
        return _trained(tuple(read_examples(folder / user_path(examples) if isinstance(examples, str) else examples)))
    if stored is None:
        return None
    if section.name not in stored:
        hint = did_you_mean(section.name, stored)
        raise UsageError(f"needs `examples`, or else a --memory that holds a goal tree of this name{hint}")
    return TFTree.load(stored[section.name])


def _check_fit(tree: TFTree, domain: Domain) -> None:
    tested = [each.atom for each in tree.literals() if len(each.atom) != 2 or each.atom[0] not in domain.supertypes]
    for atom in (*tested, *(rule.goal.atom for rule in tree.rules)):
        if cause := misfit(domain, atom, may_be_derived=True):
            raise UsageError(cause)
