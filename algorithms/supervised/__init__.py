"""Tools that learn their classes from labelled samples."""

from ..tool import Tool
from .rasters import LvqTool
from .tables import LvqTable

TOOLS: tuple[type[Tool], ...] = (LvqTool, LvqTable)
