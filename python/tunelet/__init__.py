"""Tunelet from Python."""
