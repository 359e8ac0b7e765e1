"""Step 3: match uploads to students, and add the instructor's marks to the checks' results."""
