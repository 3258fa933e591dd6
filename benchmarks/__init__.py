"""Turnlens beside its baselines: `python -m benchmarks`. docs/performance.md holds the figures."""
