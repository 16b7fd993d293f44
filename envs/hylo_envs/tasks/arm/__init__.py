"""Manipulation tasks for an arm with a parallel gripper. The world's frame is the arm's base."""
