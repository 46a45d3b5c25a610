"""Noisy pseudo labels: the teacher proposes, then rank, gather and filter."""
