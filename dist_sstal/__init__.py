"""Semi-supervised temporal action localization, from a laptop to a cluster."""

from dist_sstal.api import Action, Model, evaluate, load, train
from dist_sstal.errors import UserError

__all__ = ["Action", "Model", "UserError", "evaluate", "load", "train"]
