"""What single cells spell: numbers, dates, levels and missing values."""
