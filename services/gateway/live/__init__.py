"""Live sessions: the same link, on a clock, until it is ended."""
