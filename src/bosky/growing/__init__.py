"""Grows one tree: on binned columns for speed, or exactly on sorted ones."""
