"""Faults on real servers, checked against an oracle. `make faults` is the long run."""
