"""Copies of a metric in a warehouse or a catalog, for people who read it with SQL."""
