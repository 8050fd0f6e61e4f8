"""The channel adds each receiver's noise."""
