"""Whether a published figure can be trusted, and if not, why and what to do. It is derived from stored state."""
