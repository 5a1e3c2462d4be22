"""Scores given per item, in tables, arrays and logs, as the rows of each model."""
