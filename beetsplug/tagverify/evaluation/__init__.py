"""How far the verdicts and the suggestions can be trusted."""
