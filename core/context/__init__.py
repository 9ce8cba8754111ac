"""Spatial context: how a cell's neighbours inform its class, in 2D and 3D."""
