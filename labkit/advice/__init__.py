"""Pure functions that judge a job or a script, and say what to change."""
