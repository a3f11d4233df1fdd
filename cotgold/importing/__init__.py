"""Stores the traces and the labels that `cotgold.readers` finds in users' files."""
