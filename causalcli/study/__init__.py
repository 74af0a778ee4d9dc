"""What was observed: from a table's columns to roles, levels and numbers."""
