"""Runs the benchmark: see benches/README.md."""
