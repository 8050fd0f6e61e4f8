"""Bob recovers the cover and the secret."""
