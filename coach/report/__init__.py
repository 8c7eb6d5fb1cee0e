"""The report, and the matches at the end of a run that feed it."""
