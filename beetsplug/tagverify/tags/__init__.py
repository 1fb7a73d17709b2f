"""Tag values: how they are compared, and what can be wrong with one in itself."""

GENRES = "genres"
MOOD = "mood"
