"""Built-in worlds."""

WORLDS = {
    "conveyor": "icarus.environments.worlds.conveyor:Conveyor",
    "fire": "icarus.environments.worlds.fire:Fire",
    "forager": "icarus.environments.worlds.forager:Forager",
    "pole": "icarus.environments.worlds.pole:Pole",
    "workshop": "icarus.environments.worlds.workshop:Workshop",
}
