"""Folds, and the cross-fitted outcome and propensity models."""
