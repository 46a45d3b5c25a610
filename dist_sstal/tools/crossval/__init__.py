"""Cross-validation: every labelled video is scored by a model that never saw it or its group."""
