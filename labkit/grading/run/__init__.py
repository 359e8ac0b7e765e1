"""Step 2: run each answer in a sandbox, and put it through its exercise's check."""
