"""Games written for other frameworks, as `Rules`. Each adapter has a `load(text)`."""
