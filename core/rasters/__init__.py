"""Stacks of rasters as a source of cells, and results on their grid."""
