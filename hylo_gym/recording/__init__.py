"""Episodes stored as their tasks, actions and digests, and everything replayed from those."""
