"""Adapters for other people's simulators. They run in runtimes, on Python 3.8 too.

Each imports its simulator on first use, so that a client can import it as well.
"""
