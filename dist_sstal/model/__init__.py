"""The detector: ActionFormer on packed, time-major rows."""
