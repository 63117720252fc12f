"""Jobs that visit every model rather than seek the best: sums, samples, and many responses at once."""
