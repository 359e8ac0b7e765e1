"""Work of several steps: ask the site, and hand its answers to labkit.advice."""
