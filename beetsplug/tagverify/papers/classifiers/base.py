"""The most that the paper's classifiers learn from."""

MOST_TRACKS = 5000
"""The SVMs hold the product of every two tracks: 200 MB at this size."""

MOST_TAGS = 200
"""CLR learns a model for every two tags: about 20,000 at this size."""
