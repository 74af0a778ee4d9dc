"""How effects are identified. A design turns a study and its nuisances into the scores behind every estimate."""
