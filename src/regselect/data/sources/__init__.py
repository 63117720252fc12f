"""Where cells come from. Each source gives column names and pieces of rows, and leaves their meaning to `cells`."""
