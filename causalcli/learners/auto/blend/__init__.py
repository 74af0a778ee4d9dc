"""The candidates in a common form, their weights by out-of-fold loss, and the intervals of their blend."""
