"""The open set: where its traces lie, their silver labels, and the benchmark that rests on them."""
