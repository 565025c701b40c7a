"""A metric that a user defines in `metrics/<name>.yml`: a query over the sources, whose rows are its entries."""
