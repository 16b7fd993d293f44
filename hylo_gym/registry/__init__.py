"""Which names and Gymnasium ids exist. Registering stores plain data, and imports no simulator."""
