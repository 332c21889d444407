"""Many runs of one agent, over a grid of settings and over seeds."""
