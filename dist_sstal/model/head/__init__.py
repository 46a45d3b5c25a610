"""The detector's heads: their points, what they should predict, and their losses."""
