"""Alice encodes the cover and hides the secret."""
