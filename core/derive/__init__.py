"""Grids derived from other grids: potential-field filters, smoothing, texture and ratios."""
