"""One record for each test and correction, and the choice among them."""
