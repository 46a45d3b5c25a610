"""Commands that build on training and prediction."""
