"""The report of a study of a treatment."""
