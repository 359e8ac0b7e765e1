"""Run a notebook on a compute node with papermill, once or for each point of a sweep."""
