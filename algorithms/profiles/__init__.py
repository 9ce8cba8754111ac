"""Tools for depth profiles."""

from ..tool import Tool
from .tools import ApplyProfiles, ClusterProfiles

TOOLS: tuple[type[Tool], ...] = (ClusterProfiles, ApplyProfiles)
