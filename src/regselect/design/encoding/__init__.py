"""From the columns of a table to X: `chunks` of rows, the `values` of the variables, their `coding`, the `encoder`."""
