"""Whole transmissions: their settings, their running and their scores."""
