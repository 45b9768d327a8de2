"""Numbers, code and names as R writes them."""
