"""Depth profiles: a long table becomes a vector per campaign or hole, and those become states."""
