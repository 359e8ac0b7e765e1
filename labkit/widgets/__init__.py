"""What a notebook shows: the job form, result cards and the cell magics."""
