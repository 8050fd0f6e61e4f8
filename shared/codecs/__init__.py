"""Semantic encoders and decoders."""
