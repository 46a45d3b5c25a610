"""Scores of detections and of pseudo labels."""
