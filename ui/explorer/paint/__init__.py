"""Painting units on the map: the dock's page for it, and the layer of strokes."""
