"""Scores for pictures, latents and detection."""
