"""The metrics that several objectives share."""
