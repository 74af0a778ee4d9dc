"""The parts of a result that several commands report."""
