"""Scores and predictions, checked and laid out for a test."""
