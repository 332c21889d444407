"""Concept formation without an agent."""
