"""Tables that arrive in batches, and may be larger than memory."""
