"""Single-image indoor depth: data, models, training and scoring."""
