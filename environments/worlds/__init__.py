"""Built-in worlds."""

WORLDS = {
    "conveyor": "icarus.environments.worlds.conveyor:Conveyor",
    "fire": "icarus.environments.worlds.fire:Fire",
    "flight": "icarus.environments.worlds.flight:Flight",
    "forager": "icarus.environments.worlds.forager:Forager",
    "pole": "icarus.environments.worlds.pole:Pole",
    "truck": "icarus.environments.worlds.truck:Truck",
    "workshop": "icarus.environments.worlds.workshop:Workshop",
}
