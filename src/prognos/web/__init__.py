"""The web app. It keeps files and a queue, and leaves all analysis to `run`."""
