"""3D grids as a source of cells, their results, and slices through those results."""
