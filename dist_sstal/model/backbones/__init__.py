"""Backbones turn packed rows into a pyramid of features."""
