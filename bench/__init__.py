"""Benchmarks that run allot beside its peers on a real control plane."""
