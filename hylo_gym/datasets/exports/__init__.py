"""A recording as another library's dataset, written by that library itself."""
