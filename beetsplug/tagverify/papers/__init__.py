"""The 2013 paper's method: mined rules, each counting the same."""
