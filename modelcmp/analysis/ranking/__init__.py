"""Models ranked over many datasets."""
