"""Run records: written by stages, kept in a journal, and published to MLflow."""
