"""Proves the laws of the interface on seeded random games."""

from games.checker.checking import check, quick_check
from games.checker.report import Report

__all__ = ["Report", "check", "quick_check"]
