"""The counts behind the binning workbench. `bench.py` has the steps in order."""
