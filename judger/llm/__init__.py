"""The LLM judge, on any OpenAI-compatible endpoint. docs/reference/llm-judge.md describes it."""
