"""What a search shows to the user."""
