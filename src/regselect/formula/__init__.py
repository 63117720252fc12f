"""Formula text as terms, and the values of their expressions. It knows no file and no fit."""
