"""Where cells come from. Each source gives column names and batches of rows, and what its format says of them."""
