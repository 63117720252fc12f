"""Text files: their dialect, their blocks of whole rows, and the parsing of those by pandas."""
