"""How Python becomes machine code, and how that code is spread over threads."""
