"""The `adaptive` codec: symbols go where the content needs them."""
