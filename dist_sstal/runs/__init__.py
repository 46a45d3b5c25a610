"""The run folder, and everything that a run writes into it."""
