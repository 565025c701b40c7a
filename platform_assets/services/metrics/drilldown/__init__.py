"""From a figure or a change down to its entries, and to their file and line. Each answer is replayed from bronze."""
