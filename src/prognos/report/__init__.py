"""The page and the words. It draws, and never computes."""
