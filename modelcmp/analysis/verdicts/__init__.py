"""What comparisons, rankings and tables share in judging pairs and wording the outcome."""
