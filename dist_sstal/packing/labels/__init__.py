"""What `pack` checks about labels, and how an update changes them."""
