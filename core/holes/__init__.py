"""Drill holes and soundings: putting their intervals in space."""
