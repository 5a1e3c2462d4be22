"""Tests on what models predict or score on the rows of one test set."""
