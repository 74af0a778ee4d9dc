"""Small trees that assign a level: their bins, the search for the best, and the rule that people read."""
