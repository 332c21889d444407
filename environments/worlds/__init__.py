"""Built-in worlds."""

WORLDS = {"pole": "icarus.environments.worlds.pole:Pole"}
