"""Grade a class's notebooks. whole_class.py runs the steps: intake, run, marks and export."""
