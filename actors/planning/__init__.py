"""Finds plans, and learns from them."""
