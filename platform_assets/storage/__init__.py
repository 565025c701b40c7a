"""Files on disk: writing them whole or not at all, and taking turns on them."""
