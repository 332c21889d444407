"""Selective sensing with durative states (Langley, 1997)."""
