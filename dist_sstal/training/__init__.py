"""The training run: its defaults, engines, step and loop."""
