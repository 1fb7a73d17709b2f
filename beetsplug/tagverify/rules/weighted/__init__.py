"""The default method. `method.py` is the way in; docs/architecture.md follows the data through the rest."""
