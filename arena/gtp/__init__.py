"""The Go Text Protocol: other engines as our players, and our players as an engine."""
