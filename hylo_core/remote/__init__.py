"""Environments elsewhere: clients of EnvServers, pools of them, and recovery."""
