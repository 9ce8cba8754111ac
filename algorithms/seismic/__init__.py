"""Tools for seismic sections and waveforms."""

from .attributes import SeismicAttributes
from .noise import ClassifyNoise, TrainNoise

TOOLS = (SeismicAttributes, TrainNoise, ClassifyNoise)
