"""Other people's files as one tidy frame, with what was assumed on the way."""
