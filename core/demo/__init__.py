"""Invented data over known geology, for the demo and for tests."""
