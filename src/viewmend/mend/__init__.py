"""Fill gaps, rebuild bad rows and put the results into a copy of the input."""
