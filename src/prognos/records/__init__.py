"""From events to rows: when each prediction is made, and what is known by then."""
