"""Games that a person plays or watches: in a terminal, a browser or a window."""
