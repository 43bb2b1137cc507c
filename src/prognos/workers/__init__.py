"""Executors whose workers are other processes, here or on other machines."""
