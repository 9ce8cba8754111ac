"""A run from top to bottom: a dataset and a method in, classes and files out."""
