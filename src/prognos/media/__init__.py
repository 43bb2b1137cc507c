"""Images, signals and notes: from a cell of the table to columns of numbers."""
