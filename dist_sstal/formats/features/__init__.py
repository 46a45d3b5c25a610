"""Users' features: finding them, and reading each into finite `[time, channels]` rows."""

from dist_sstal.formats.features.arrays import as_features
from dist_sstal.formats.features.finding import ENDINGS, find_features
from dist_sstal.formats.features.layout import Layout
from dist_sstal.formats.features.reading import read_for
from dist_sstal.formats.features.source import FeatureSource, InMemory, Source

__all__ = [
    "ENDINGS",
    "FeatureSource",
    "InMemory",
    "Layout",
    "Source",
    "as_features",
    "find_features",
    "read_for",
]
