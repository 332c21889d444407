"""The limits on one problem, for planning without an agent."""

TIME_LIMIT = 60.0
"""In seconds."""
MEMORY_LIMIT = 4_000.0
"""In megabytes."""
