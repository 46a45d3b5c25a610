"""The training run: engines, step, loop and everything they write."""
