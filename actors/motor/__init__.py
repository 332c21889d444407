"""Carries out the active state."""
