"""Dense heads, with their assignment and losses."""
