"""Willie decodes the public video and looks for a secret."""
