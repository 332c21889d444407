"""Motor skills without an agent."""
