"""Preprocessing: from a table of numbers, text, dates and missing values to network inputs."""
