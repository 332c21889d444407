"""The meta level."""
