"""Files, on disk and in object stores: listing and moving them, writing them whole, and taking turns on them."""
