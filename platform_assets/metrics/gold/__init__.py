"""Publishes a metric's daily figures, decides when not to, and reads them back."""
