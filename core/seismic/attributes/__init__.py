"""Attribute sections from 2D seismic lines."""
