"""Everything that touches beets' database and the music files."""
