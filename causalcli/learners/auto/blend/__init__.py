"""Fits the candidates, and weighs them by their out-of-fold loss."""
