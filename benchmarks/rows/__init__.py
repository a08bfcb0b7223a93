"""One module for each family, with a list `ROWS` of its speed targets."""
