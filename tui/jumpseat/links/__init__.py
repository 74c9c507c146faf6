"""Downloads, previews and other links for a person's browser."""
