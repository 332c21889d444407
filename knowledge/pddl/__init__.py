"""Reads PDDL, and its hierarchical extension HDDL."""
