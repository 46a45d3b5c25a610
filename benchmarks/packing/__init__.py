"""`pack` and `check` on large inputs."""
