"""One batch, in the shape that Gymnasium, Stable-Baselines3, RelayRL or our protocol expects."""
