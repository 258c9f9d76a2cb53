"""Benchmarks ingot beside its peers, on one local mirror and one disk."""
