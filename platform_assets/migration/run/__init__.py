"""One validation: its plan, its stages and gates, its sign-offs, and its record."""
