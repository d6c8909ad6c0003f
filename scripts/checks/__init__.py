"""Fault injection and installation checks: results/reliability.md."""
