"""A column of words becomes a number, its word score, which the fit then bins like any other.

The words' scores are learned from the sample, so they flatter its rows. Each sampled row therefore
takes its word score from a model that did not see it (cross-fitting), and the sums that SQL makes
over all rows are moved to match.
"""
