"""Where labkit keeps its files, and how it reads and writes them safely."""
