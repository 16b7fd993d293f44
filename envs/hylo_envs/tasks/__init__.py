"""Our own tasks, each with its expert."""
