"""Turning named actions into commands for a robot's actuators."""
