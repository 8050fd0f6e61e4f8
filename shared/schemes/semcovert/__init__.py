"""SemCovert: a secret video fused into the cover's latent by a trained network."""
