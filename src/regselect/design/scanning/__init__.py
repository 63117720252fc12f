"""One pass over the data: the `plan` of what to read, the `screening` of columns, and each chunk's `summary`."""
