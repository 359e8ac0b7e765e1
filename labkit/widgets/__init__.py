"""What a notebook shows: the job form and the cell magics."""
