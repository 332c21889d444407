"""Built-in worlds."""

WORLDS = {
    "conveyor": "icarus.environments.worlds.conveyor:Conveyor",
    "fire": "icarus.environments.worlds.fire:Fire",
    "pole": "icarus.environments.worlds.pole:Pole",
    "workshop": "icarus.environments.worlds.workshop:Workshop",
}
