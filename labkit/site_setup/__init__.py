"""Move the course to a real cluster: draft its site file, install there, and test it."""
