"""Anomaly detection: scores, p-values, alarms, and incidents with their reasons."""
