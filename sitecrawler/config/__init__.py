"""Arguments, settings and feeds, checked before anything is fetched."""
