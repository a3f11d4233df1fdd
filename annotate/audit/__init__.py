"""The audit in Label Studio: plan, push, pull, adjudicate and status."""
