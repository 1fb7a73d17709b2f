"""Tag values: how they are compared, and what can be wrong with one in itself."""

GENRES = "genres"
MOOD = "mood"
FILLABLE = (GENRES, MOOD)
"""The fields whose gaps the plugin can fill."""
