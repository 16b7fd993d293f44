"""Tasks in plain NumPy, for testing learners and tools quickly."""
