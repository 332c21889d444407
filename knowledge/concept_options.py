"""Defaults and limits of concept formation, for agent files and for use without an agent."""

ACUITY, CUTOFF = 0.5, 0.03
RANGES = {"acuity": (0.001, 100.0), "cutoff": (0.0, 1.0)}
MAX_WEIGHT = 1_000.0
