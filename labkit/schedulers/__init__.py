"""One package for each scheduler. They build commands and read replies, and run nothing."""
