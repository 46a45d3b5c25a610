"""What runs in the measured processes. Each program prints its answer as a last line of JSON."""
