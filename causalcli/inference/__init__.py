"""From a design's scores to estimates, with their errors."""
