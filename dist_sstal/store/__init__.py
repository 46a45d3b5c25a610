"""Packed data: its manifest and shards, and reading them from a disk or by URL."""
