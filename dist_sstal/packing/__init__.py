"""Turning users' files into packed data."""
