"""Runs a graph of modules in lockstep, in one process or on Ray. It knows nothing of cognition."""
