"""Willie's detectors, and their fitting on arrays."""
