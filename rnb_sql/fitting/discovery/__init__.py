"""Derived columns that the fit finds for itself: from dates, and from pairs of numbers."""
