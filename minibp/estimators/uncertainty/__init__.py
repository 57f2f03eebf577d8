"""Prediction intervals and probability calibration."""
