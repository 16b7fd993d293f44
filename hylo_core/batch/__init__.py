"""Running a batch: the Simulator, the episode rules above it, and the factories that make one."""
