"""The modules of an agent, one to a folder, and the messages between them."""
