"""Which level each row should get, and what that is worth."""
