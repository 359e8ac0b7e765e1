"""`labkit report` and the memory tools: what a job used, and what to ask for next time."""
