"""Figures of what the jobs report. Matplotlib is imported only when one is drawn."""
