"""The tools that take a result further."""
