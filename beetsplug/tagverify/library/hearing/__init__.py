"""The library's audio features, and the suggestions that come of them."""
