"""Recognition: turns the objects in the sensory buffer into concepts and beliefs."""
