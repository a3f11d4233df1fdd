"""Runs a judge over a workspace's traces, on threads, processes or a cluster."""
