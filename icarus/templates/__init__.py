"""Pages, and parts of them."""
