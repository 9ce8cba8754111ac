"""3D grids as a source of cells, and results on their mesh."""
