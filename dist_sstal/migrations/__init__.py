"""Bringing what an earlier release stored up to today's format, in memory, as it is opened.

Nothing outside this package knows an old format. `tests/fixtures` holds a sample of each.
"""
