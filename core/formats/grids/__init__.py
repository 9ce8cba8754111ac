"""2D grids that GDAL cannot read, or reads otherwise than their format defines them."""
