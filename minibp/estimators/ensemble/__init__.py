"""Cross-validation of the candidates, and their combination into one weighted ensemble."""
