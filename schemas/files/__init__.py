"""Reads users' text and JSON files, and writes files whole. Every stage uses these."""
