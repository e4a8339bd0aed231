"""From a catalogue of frames to batches."""
