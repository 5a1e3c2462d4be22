"""Which of some models is better: on splits, on one test set, or over datasets."""
