"""The signal, its header and the channel."""
