"""The control: the same recipe without the unlabelled videos."""

from dist_sstal.methods.contract import Method


class Supervised(Method):
    uses_unlabeled = False
