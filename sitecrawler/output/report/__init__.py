"""The report for a site's owner: one HTML file that needs nothing else."""
