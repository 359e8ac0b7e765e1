"""`labkit explain`: say why a job failed or still waits, and what to type next."""
