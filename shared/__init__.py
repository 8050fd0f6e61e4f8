"""Libraries that the services, training and evaluation have in common."""
