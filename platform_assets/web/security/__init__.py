"""Who is calling, what they may do, and what every request must pass."""
