"""The default method: sources of evidence, weighed by one additive model."""
