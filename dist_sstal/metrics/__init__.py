"""Scores of detections. Each is one file, and `evaluation.py` lists and calls them."""
