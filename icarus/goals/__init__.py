"""Goal trees without an agent."""
