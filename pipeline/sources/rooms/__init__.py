"""Synthetic rooms, recorded as a Kinect would and written in NYU's formats."""
