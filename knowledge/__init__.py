"""What users write: the agent file and its expressions."""
