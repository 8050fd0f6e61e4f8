"""Sweeps over clips, with baselines, attacks and a report."""
