"""Measures how often Hotline's stacks are wrong or incomplete on code that we did not write."""
