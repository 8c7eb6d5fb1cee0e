"""The champion's games against itself, and who plays them."""
