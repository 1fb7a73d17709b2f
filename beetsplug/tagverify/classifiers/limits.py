"""How much the paper's ten classifiers will learn from. `auto` is not bound by these."""

MOST_TRACKS = 5000
"""The SVMs hold the product of every two tracks: 200 MB at this size."""

MOST_TAGS = 200
"""CLR learns a model for every two tags: about 20,000 at this size."""
