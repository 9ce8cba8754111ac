"""Tools for tables of samples."""

from ..tool import Tool
from .clustering import ApplyTable, ChooseKTable, GmmTable, IWKMeansTable, KMeansTable, SomTable

TOOLS: tuple[type[Tool], ...] = (
    KMeansTable,
    IWKMeansTable,
    GmmTable,
    SomTable,
    ChooseKTable,
    ApplyTable,
)
