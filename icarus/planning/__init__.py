"""Planning without an agent."""
