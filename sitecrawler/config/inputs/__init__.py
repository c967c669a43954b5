"""What a user types, copies or saves: URLs, lists of them, headers and cookies."""
