"""Training a policy with Stable-Baselines3."""
