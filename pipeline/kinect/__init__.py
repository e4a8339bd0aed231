"""The Kinect that recorded NYU Depth v2: its files, its optics and its holes."""
