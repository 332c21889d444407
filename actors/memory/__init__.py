"""Long-term memory: concept hierarchies, the shards that hold them, and the file that they are saved in."""
