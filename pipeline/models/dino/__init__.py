"""A pretrained DINOv2 backbone (Oquab et al., 2023) with a light decoder."""
