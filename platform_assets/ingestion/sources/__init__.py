"""What a user declares about a kind of file: its source class, its model and its write mode."""
