"""Saying what an agent did, and why."""
