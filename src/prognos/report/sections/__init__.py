"""The report's parts. Each is a function from the `Material` to some blocks."""
