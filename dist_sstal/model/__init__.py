"""The detector, on packed and time-major rows, and its file."""

FILE_NAME = "model.safetensors"  # here, so that naming the file of a run imports no torch
