"""The one boosting loop, and the boosters that it drives."""
