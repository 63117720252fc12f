"""What the cells of a column mean: numbers, dates or the levels of a factor."""
