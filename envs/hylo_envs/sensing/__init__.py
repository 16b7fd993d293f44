"""Drawing a MuJoCo model through its cameras."""
