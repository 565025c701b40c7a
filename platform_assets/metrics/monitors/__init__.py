"""Signs that a metric is about to be wrong, though every figure ties. Each stays quiet until it has history."""
