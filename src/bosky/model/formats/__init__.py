"""Other libraries' models. Readers return the arguments of `Model`, and writers take `Parts`."""
