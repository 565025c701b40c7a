"""Every published version of a metric: how it is stored, explained and restored."""
