"""Optimizers. They see only an objective and a flat weight vector."""
