"""The values that labkit works with: jobs, sites, scripts, and what a scheduler reports."""
