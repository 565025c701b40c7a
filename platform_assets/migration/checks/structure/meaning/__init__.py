"""What a type, a default or an expression means, whichever engine spelled it."""
