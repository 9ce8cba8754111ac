"""Seismic data: attributes of 2D lines, and fingerprints of background noise."""
