"""The detector's heads: their layers, their points, and what each point should predict."""
