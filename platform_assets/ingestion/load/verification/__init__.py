"""Proves that bronze, the DLQ and the table agree with the load log."""
