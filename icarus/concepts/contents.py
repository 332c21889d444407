"""What a saved memory holds, for showing."""

from typing import Any

from icarus.actors.memory import cases, know_how, saved, saved_charts, statistics
from icarus.actors.memory.hierarchies import OBJECTS, PARTS
from icarus.actors.memory.reading import Hierarchy
from icarus.concepts import outline, storage
from icarus.runtime.arguments import checked
from icarus.runtime.errors import UsageError, did_you_mean, printable
from icarus.runtime.paths import user_path
from icarus.runtime.storage import Location, Place


class Memory:
    """Of one `agent`, or else of all together. Concepts are shown `depth` levels deep, each with `attribute`."""

    @checked
    def __init__(
        self, path: Place, *, agent: int | None = None, depth: int = outline.DEPTH, attribute: str | None = None
    ) -> None:
        self._path, self._agent = Location.of(path), agent
        self._content = content = saved.read(self._path)
        self._trees: dict[str, outline.Entry] = {}
        if content.hierarchies:
            forest = storage.open_concepts(self._path, agent, content)
            if attribute is not None and attribute not in (names := forest.vocabulary.names()):
                raise UsageError(f"{path}: knows no attribute {attribute!r}{did_you_mean(attribute, names)}")
            self._trees = outline.outline(Hierarchy(forest, OBJECTS, PARTS), depth, attribute)
        shelves = {
            name: shelf.libraries[shelf.for_agent(agent)] if agent is not None else cases.fullest(shelf)
            for name, shelf in content.plans.items()
        }
        own = content.charts if agent is None or not content.charts else [content.charts[agent % len(content.charts)]]
        self._others: dict[str, Any] = {
            "sensing": statistics.summary(content.sensing, agent),
            "ranking": know_how.ranking(content.know_how.get("priorities"), agent),
            "models": list(models.sensors) if (models := content.know_how.get("models")) else [],
            "plans": {name: cases.summary(dump) for name, dump in shelves.items() if dump},
            "places": saved_charts.summary(chart) if (chart := saved_charts.fullest(own)) else [],
        }

    def summary(self) -> dict[str, Any]:
        """What `icarus concepts show --json` prints."""
        described = {title: outline.as_json(top) for title, top in self._trees.items()}
        return {"hierarchies": self._content.hierarchies, **described, **self._others}

    def _lines(self) -> list[str]:
        """All but the concepts, in words."""
        lines, ranking = list(statistics.in_words(self._others["sensing"])), self._others["ranking"]
        lines += [f"states by learned priority: {', '.join(ranking)}"] * bool(ranking)
        if models := self._others["models"]:
            lines.append(f"models of the sensors {', '.join(models)}")
        for name, facts in self._others["plans"].items():
            lines.append(f"plans for {name}: {facts['cases']:,} cases")
            lines += [
                f"  {each['feature']} (chosen {each['chosen']:,} times, rejected {each['rejected']:,})"
                for each in facts["telling"]
            ]
        return list(map(printable, [*lines, *saved_charts.in_words(self._others["places"])]))

    @checked
    def draw(self, path: Place) -> None:
        """The concepts, as SVG, PNG or PDF."""
        from icarus.concepts.picture import draw

        if not self._content.hierarchies:
            raise UsageError(f"{self._path}: holds no concepts")
        draw(self._trees, user_path(path))

    def __repr__(self) -> str:
        concepts = [outline.as_text(self._trees)] * bool(self._content.hierarchies)
        return "\n".join([*filter(None, [self._whose()]), *concepts, *self._lines()])

    def _repr_html_(self) -> str:
        from icarus.pages import page

        return page("memory.html", title=self._whose() or str(self._path), memory=holdings_of(self))

    def _whose(self) -> str:
        count = self._content.hierarchies
        return f"the private concepts of {count:,} agents, pooled" * (count > 1 and self._agent is None)


def holdings_of(memory: Memory) -> tuple[dict[str, outline.Entry], list[str]]:
    """For a page: the concepts, and the rest in words."""
    return memory._trees, memory._lines()
