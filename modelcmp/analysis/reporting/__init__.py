"""Significance tables and the HTML report."""
