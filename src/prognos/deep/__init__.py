"""Adaptive search. Each fold has one of its own, so none sees the rows that it is scored on."""
