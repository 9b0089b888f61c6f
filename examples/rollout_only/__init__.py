"""A small RL loop that can generate, train, or do both."""
