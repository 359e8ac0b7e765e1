"""Show results in a notebook: as HTML cards, as plots, and as output that updates itself."""
