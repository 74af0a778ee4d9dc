"""Whether a table can be trusted: overlap, balance, leaks, drift and sensitivity."""
