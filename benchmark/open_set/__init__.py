"""The open set: where its traces are stored, their silver labels, and the benchmark that uses them."""
