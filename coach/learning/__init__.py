"""From stored examples to the next candidate."""
