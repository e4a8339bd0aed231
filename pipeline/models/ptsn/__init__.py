"""The pyramidal three-stream network of Chen, Tang and Kan (2019)."""
