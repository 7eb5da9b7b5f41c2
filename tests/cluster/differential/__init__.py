"""Compares allot with the real kube-scheduler on seeded random clusters."""
