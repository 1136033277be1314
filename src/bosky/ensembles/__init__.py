"""Combines trees into models: the boosting loop, and when to end it."""
