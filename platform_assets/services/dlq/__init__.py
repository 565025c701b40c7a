"""The use cases of bad rows: browsing, exporting, correcting and discarding them."""
