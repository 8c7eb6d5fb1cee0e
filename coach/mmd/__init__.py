"""Magnetic mirror descent: how games with hidden information are learned, without any search."""
