"""Gymnasium wrappers that translate what Hylo knows. Each takes an Env or a VectorEnv."""
