"""Tests on the order of models, over datasets or runs."""
