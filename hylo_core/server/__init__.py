"""Serving an env over `hylo.envserver/v0.1`, and starting such a server in a child process."""
