"""The `bosky` command."""
