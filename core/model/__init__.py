"""A fitted model as plain data: how it classifies cells, and how it is stored."""
