"""Evaluating a policy fairly: on a fixed list of episodes, each played exactly once."""
