"""Where frames come from. Each source ends in the same catalogue."""
