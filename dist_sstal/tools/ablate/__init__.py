"""Ablation tables: the same training with one thing changed, over several splits."""
