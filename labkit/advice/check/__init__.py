"""`labkit check`: find the mistakes in a batch script before it is submitted."""
