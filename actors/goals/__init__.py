"""Drives, goal generation, anomalies and the goal queue."""
