"""The 2013 paper's rules, score and simulations, and the 2011 paper's classifiers and measures."""
