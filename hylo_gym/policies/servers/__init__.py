"""Policies that run behind a model server. Each slot is one request."""
