"""How accurate training is on real data, beside its control."""
