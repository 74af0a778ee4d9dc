"""One module or folder per command: options in, a result dataclass out. Commands never import each other."""
