"""The review of `beet tagfix`: what there is to decide, in which questions, and what each answer does."""
