"""A finished result, opened again for exploring."""
