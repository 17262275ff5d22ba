"""Measurements of tagloop beside its peers. Run one with `python -m benchmarks.NAME`."""
