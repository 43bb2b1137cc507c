"""Records over time: readers of each kind, and the log that they all fill."""
