"""From audio files to features, and from features to evidence about tags."""
