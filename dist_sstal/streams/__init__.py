"""Turning packed data into the batches that a training step reads."""
