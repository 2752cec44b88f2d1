"""Models for arms: actions that are judged without a context."""
