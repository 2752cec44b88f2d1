"""Play policies on data whose every outcome is known, showing them only their own."""
