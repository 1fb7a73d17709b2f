"""Fills empty fields, by the sources that check full ones."""
