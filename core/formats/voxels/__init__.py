"""One module per format of 3D grid. Each reads `Voxels`, and writes results back in its format."""
