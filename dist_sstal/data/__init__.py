"""From users' files to the rows that a training step reads."""
