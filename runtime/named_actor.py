"""Calls on a named Ray actor that is not ours, each within a time limit."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from icarus.runtime.errors import SimulatorLost, UsageError, did_you_mean, uncoloured


class NamedActor:
    """A call returns at once, with a function that waits for the answer."""

    def __init__(self, name: str, timeout: float) -> None:
        """`name` may have a namespace before it, and a slash."""
        self._name, self._timeout, self._ray = name, timeout, sys.modules.get("ray")
        if not (self._ray and self._ray.is_initialized()):
            raise UsageError("needs the Ray that the actor is in: give --address, or call ray.init first")
        namespace, _, plain = name.rpartition("/")
        try:
            self._handle = self._ray.get_actor(plain, namespace or None)
        except ValueError:
            known = [f"{each['namespace']}/{each['name']}" for each in self._ray.util.list_named_actors(True)]
            raise UsageError(f"Ray has no actor {name!r}{did_you_mean(name, known)}") from None

    def __str__(self) -> str:
        return f"the actor {self._name!r}"

    def ask(self, method: str, *arguments: Any, **options: Any) -> Callable[[], Any]:
        if not hasattr(self._handle, method):
            raise UsageError(f"{self} has no method {method!r}")
        return self._answer(f"{method}()", getattr(self._handle, method).remote(*arguments, **options))

    def run(self, function: Callable[[Any], Any]) -> Callable[[], Any]:
        """Calls a function with the actor's own object."""
        return self._answer("a question", self._handle.__ray_call__.remote(function))

    def attributes(self, names: Sequence[str]) -> dict[str, Any]:
        """Those that it has. The function travels by value, so the actor needs no ICARUS."""
        return dict(self.run(lambda own: {name: getattr(own, name) for name in names if hasattr(own, name)})())

    def _answer(self, what: str, call: Any) -> Callable[[], Any]:
        ray: Any = self._ray
        deadline = time.monotonic() + self._timeout

        def wait() -> Any:
            try:
                return ray.get(call, timeout=max(deadline - time.monotonic(), 1e-3))
            except ray.exceptions.RayTaskError as error:
                raise SimulatorLost(f"{self} failed in {what}:\n{uncoloured(error)}") from None
            except ray.exceptions.GetTimeoutError:
                raise SimulatorLost(f"{self} has not answered {what} within {self._timeout:g} s") from None
            except ray.exceptions.RayError as error:
                raise SimulatorLost(f"{self} has died: {error}") from None

        return wait
