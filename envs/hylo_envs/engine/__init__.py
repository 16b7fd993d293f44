"""The class that a task subclasses, and the Simulator that runs such a task."""
