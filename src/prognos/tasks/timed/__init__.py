"""Outcomes that are the time to an event, of one cause or of several."""
