"""Submit jobs to a site, follow them, and find their logs and results."""
