"""A seeded random walk through the real engine, which knows the product only by its manual and its messages."""
