"""Hardware and list prices, as dated data, and what they add up to."""
