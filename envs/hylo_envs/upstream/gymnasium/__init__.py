"""Any Gymnasium env behind the protocol, and presets for two suites."""
