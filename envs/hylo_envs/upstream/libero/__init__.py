"""The LIBERO suites."""
