"""Playing a fixed list of episodes with a policy, each exactly once, and reporting the result."""
