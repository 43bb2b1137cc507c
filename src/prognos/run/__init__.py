"""A study from start to finish, and the run folder."""
