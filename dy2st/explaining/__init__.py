"""What the compiler made of a function, shown beside the user's source."""
