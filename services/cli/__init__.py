"""The covertlink command."""
