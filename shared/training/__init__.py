"""Trainers, losses and data sets."""
