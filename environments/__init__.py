"""Worlds for agents: the protocol, the module that hosts one, adapters and built-in worlds."""
