"""The keyed scheme: the secret rides in a dither that every chunk has. See docs/keyed.md."""
