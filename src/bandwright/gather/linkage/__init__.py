"""Link the rows of two tables that share no id."""
