"""What a column is, decided once from its cells, and their conversion by that decision."""
