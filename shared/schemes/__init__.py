"""Schemes: a sender, a public receiver and a covert receiver each."""
