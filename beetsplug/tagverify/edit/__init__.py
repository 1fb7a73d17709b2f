"""Changes tags in the database and the files, through the journal."""
