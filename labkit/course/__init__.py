"""The course as data: its course file, its lessons, and the copies that students get."""
