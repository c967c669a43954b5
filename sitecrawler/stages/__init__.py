"""What happens to an answer, from its bytes to its links and items."""
