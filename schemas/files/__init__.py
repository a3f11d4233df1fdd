"""Reads users' text and JSON files, and writes files atomically. Every stage uses these."""
