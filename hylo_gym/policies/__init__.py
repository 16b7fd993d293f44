"""Experts, saved models and model servers, each as the same kind of callable."""
