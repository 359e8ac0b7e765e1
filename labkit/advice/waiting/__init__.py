"""What a cell or a terminal shows while it waits for a job, so that waiting is never silent."""
