"""`OneWinner`, and the witnesses that it hears."""
