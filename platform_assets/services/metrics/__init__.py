"""Gives metrics the loader's sources, and proves their served copies with the migration checks."""
