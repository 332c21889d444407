"""Adapters that give outside environments the protocol."""
