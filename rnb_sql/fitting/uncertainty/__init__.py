"""How far each level's points may be from the truth, as variances that a row adds up.

A level's variance is its expected squared error, given the rows. It has three parts:

- Sampling error, under an empirical-Bayes prior for the feature's levels.
- The card's misfit: how far the points are from what the residuals say, as when a weight cannot
  give a feature the shape that it has beside the others.
- In a range of a number, the slope and the bend that one step of points misses.

Each feature is taken with the others held fixed. Correlated features have larger errors than that,
but they cancel in a row's sum: its mean variance depends only on the number of parameters.
"""
