"""Evidence that an answer to a function or literal exercise gets the right verdict every time."""
