"""The REST gateway: videos in, results out. It knows the truth and keeps the score."""
