"""Training and scoring of the dual-path scheme."""
