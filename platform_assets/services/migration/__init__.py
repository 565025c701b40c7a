"""Runs validations for a project, and reports on them."""
