"""`source infer`: from a sample file to a source class."""
