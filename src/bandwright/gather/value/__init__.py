"""The value of information: which test to run next, and when to stop and act."""
