"""Fitted shapes, which need only numpy. A shape is imported here so that model files can name it."""

from causalcli.predictors import combine, expansion, forest, linear, matrix, neighbours, response, ridges, rules

__all__ = ["combine", "expansion", "forest", "linear", "matrix", "neighbours", "response", "ridges", "rules"]
