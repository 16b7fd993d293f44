"""The `Physics` that a MuJoCo task sees, and its two back ends."""
