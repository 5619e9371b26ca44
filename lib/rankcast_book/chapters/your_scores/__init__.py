"""The report on a user's scores: its analyses, its recommendation, and its tables and figure."""
