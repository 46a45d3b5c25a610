"""Noisy pseudo labels: the teacher proposes, then balance, rank, gather and filter."""
