"""A local and a global network over small patches, with optional dictionaries."""
