"""What differs between the two sides of a snapshot, and why."""
