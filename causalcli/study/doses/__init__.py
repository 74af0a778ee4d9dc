"""A treatment that is an amount. Its curves are splines, and their knots stand in for levels."""
