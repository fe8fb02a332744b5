"""Training ACDnet as its paper does."""
