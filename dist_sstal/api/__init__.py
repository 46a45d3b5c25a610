"""One typed function for each command. Each imports its work only once its arguments are sound."""
