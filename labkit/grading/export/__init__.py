"""Step 4: write the score sheets, the feedback pages and the files for learning platforms."""
