"""Bots in processes of their own: hosts, the fork server, the sandbox, limits and protocols."""
