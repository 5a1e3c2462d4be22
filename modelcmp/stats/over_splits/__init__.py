"""Tests on the scores that models get on the same splits of one dataset."""
