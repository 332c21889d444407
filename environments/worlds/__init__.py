"""Built-in worlds."""

WORLDS = {
    "conveyor": "icarus.environments.worlds.conveyor:Conveyor",
    "pole": "icarus.environments.worlds.pole:Pole",
}
