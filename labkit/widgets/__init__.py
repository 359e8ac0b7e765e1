"""What a student works with in a notebook: the form, the dashboard, the map and the magics."""
