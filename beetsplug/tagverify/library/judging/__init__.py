"""Makes verdicts, stores them, and keeps them fresh."""
