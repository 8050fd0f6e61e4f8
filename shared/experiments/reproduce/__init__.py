"""The two papers' experiments, with their figures beside ours."""
