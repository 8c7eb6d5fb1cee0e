"""Tournaments, their stored results, and the ratings fitted to those."""
