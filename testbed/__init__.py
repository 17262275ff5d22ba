"""Real servers and processes on loopback, which the tests and the benchmarks both start."""
