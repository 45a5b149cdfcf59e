"""A program's own function: its entry, its control flow, its scalars and its calls."""
