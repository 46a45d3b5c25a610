"""The detector: ActionFormer on packed, time-major rows."""

FILE_NAME = "model.safetensors"  # here, so that naming the file of a run imports no torch
