"""Translation of what the user reads, shared with the tools."""

from ..algorithms.text import CONTEXT, tr

__all__ = ["CONTEXT", "tr"]
