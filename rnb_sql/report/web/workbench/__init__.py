"""The binning workbench: a page on which a modeller edits bins, and saves them as a spec."""
