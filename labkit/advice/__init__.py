"""Help a student with a job: check its script, explain its failure, and report its usage."""
