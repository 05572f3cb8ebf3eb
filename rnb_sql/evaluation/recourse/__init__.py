"""Recourse: the fewest changes to a row that change its decision.

`levers` says which values a column may be changed to, and `goals` what gives a decision. `factors`
puts both in the terms of `search`, and `ways` runs that. The first two do not depend on the row, so
the report's page is given their results. report/web/calculator_parts mirrors the others, and also
`sweeps`, which adds values to try where there are derived columns.
"""
