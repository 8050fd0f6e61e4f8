"""What runs: the four gRPC services, the gateway and the command line."""
