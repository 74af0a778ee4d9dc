"""Who responds, in the terms of the user's table."""
