"""The Python API: the same verbs as the Processing tools, on paths or arrays."""
