"""Passes over packed genotypes: ancestry, kinship, polygenic models, tests and interactions."""
