"""Reading and writing tables, and their cells as people type them. Knows nothing of studies."""
