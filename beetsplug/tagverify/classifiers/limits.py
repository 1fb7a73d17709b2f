"""The least on which classifiers are compared, and the most that the paper's ten learn from."""

LEAST_TRACKS = 20
LEAST_TAGS = 2

MOST_TRACKS = 5000
"""The SVMs hold the product of every two tracks: 200 MB at this size."""

MOST_TAGS = 200
"""CLR learns a model for every two tags: about 20,000 at this size."""
