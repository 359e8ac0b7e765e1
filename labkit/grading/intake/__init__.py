"""Step 1: list the files that were handed in, and work out what each one is."""
