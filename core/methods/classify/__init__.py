"""Classifying from outcrops, drill holes or labelled rows."""
