"""Semi-supervised temporal action localization, from a laptop to a cluster."""
