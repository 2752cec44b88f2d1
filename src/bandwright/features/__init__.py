"""One encoding from users' values to feature rows, for every route."""
