"""ActionFormer and dist-sstal, timed side by side: `python -m benchmarks --help`."""
