"""Genotype files: reading, packing, filtering, and matching them to a model's variants."""
