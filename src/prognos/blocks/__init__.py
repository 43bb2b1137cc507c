"""Kinds of data, each with its encoding at prediction."""
